"""Move the streams to the app dialogues. PostgreSQL can't change a table in the same transaction."""

from typing import Any

from django.db import migrations


def carry_over(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model(model).objects.using(schema_editor.connection.alias)

    for stream in rows("counting.Stream").order_by("pk").values():
        updates = rows("counting.Update").filter(stream=stream.pop("id")).order_by("number")
        moved = rows("dialogues.Stream").create(**stream)
        for update in updates.values():
            trial = rows("counting.Trial").filter(pk=update.pop("trial_id"))
            update |= {"id": None, "stream_id": moved.pk}
            trial.update(update=rows("dialogues.Update").create(**update))


class Migration(migrations.Migration):
    dependencies = [("counting", "0002_trial_update")]

    operations = [migrations.RunPython(carry_over)]
