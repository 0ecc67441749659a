from typing import Any

from django.db import migrations, models
from django.db.models import Q


def mark_overloads(apps: Any, schema_editor: Any) -> None:
    """Until now, only a failure's message told whether the server was busy or late."""
    rounds = apps.get_model("counting", "Round").objects.using(schema_editor.connection.alias)
    was_overload = Q(ai_failure__contains=" is busy") | Q(ai_failure__contains="No reply came")
    rounds.filter(was_overload).update(is_overload=True)


class Migration(migrations.Migration):
    dependencies = [("counting", "0005_index_failures")]

    operations = [
        migrations.AddField(
            model_name="round",
            name="is_overload",
            field=models.BooleanField(default=False, help_text="The AI was only busy or late."),
        ),
        migrations.RunPython(mark_overloads, migrations.RunPython.noop),
    ]
