"""Turn each survey into answers. PostgreSQL can't change a table in the same transaction."""

from typing import Any

from django.db import migrations


def carry_over(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    answers = apps.get_model("studies", "QuestionAnswer").objects.using(database)
    codings = apps.get_model("labeling", "Coding").objects.using(database)
    surveys = apps.get_model("labeling", "Survey").objects.using(database)
    for survey in surveys.select_related("participant__study").order_by("pk").iterator():
        person, amounts = survey.participant, survey.willingness_to_pay
        is_within = person.study.settings["study"]["design"] == "within"
        own = {"participant_id": person.pk, "questionnaire": "survey"}
        for condition in person.arm.split("+"):
            if condition in amounts:
                question = "willingness_to_pay" + f"_{condition}" * is_within
                answers.create(**own, question=question, answer=amounts[condition])
        strategy = answers.create(**own, question="strategy", answer=survey.strategy)
        codings.filter(survey=survey).update(strategy=strategy)


class Migration(migrations.Migration):
    dependencies = [("labeling", "0003_coding_strategy")]

    operations = [migrations.RunPython(carry_over)]
