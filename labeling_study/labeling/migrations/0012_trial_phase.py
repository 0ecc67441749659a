from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0011_remove_in_feedback")]

    operations = [
        migrations.AddField(
            "trial", "phase", models.CharField(db_default="main", default="main", max_length=30)
        ),
        migrations.RunSQL(
            "UPDATE labeling_trial SET phase = 'practice' WHERE kind = 'practice'",
            migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            "trial",
            "kind",
            models.CharField(
                choices=[
                    ("practice", "Practice"),
                    ("scored", "Scored"),
                    ("unscored", "Unscored"),
                    ("attention", "Attention"),
                ],
                max_length=12,
            ),
        ),
    ]
