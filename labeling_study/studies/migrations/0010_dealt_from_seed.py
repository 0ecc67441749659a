from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_stored_people(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    people = apps.get_model("studies", "Participant").objects.using(editor.connection.alias)
    people.filter(cohort="real").update(was_dealt_from_seed=True)


class Migration(migrations.Migration):
    dependencies = [("studies", "0009_questions_after_trials")]

    operations = [
        migrations.AddField(
            "participant",
            "was_dealt_from_seed",
            models.BooleanField(
                default=False, help_text="They began before draws depended on the secret key."
            ),
        ),
        migrations.RunPython(mark_stored_people),
    ]
