from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0003_question_answers"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="deleted_pilots",
            field=models.JSONField(
                default=list,
                help_text="The tokens of deleted studies whose participants it refuses.",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="is_archived",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="name",
            field=models.CharField(
                blank=True, help_text="Its name in the console.", max_length=100
            ),
        ),
    ]
