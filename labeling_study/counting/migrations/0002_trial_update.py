from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("counting", "0001_initial"), ("dialogues", "0001_initial")]

    operations = [
        # This frees the name "update" for the new field.
        migrations.AlterField(
            "update",
            "trial",
            models.OneToOneField("counting.trial", models.SET_NULL, null=True, related_name="+"),
        ),
        migrations.AddField(
            "trial",
            "update",
            models.OneToOneField("dialogues.update", models.SET_NULL, null=True, related_name="+"),
        ),
    ]
