from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("counting", "0004_delete_streams"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="round",
            index=models.Index(
                condition=models.Q(("ai_failure", ""), _negated=True),
                fields=["id"],
                name="ai_failures",
            ),
        ),
    ]
