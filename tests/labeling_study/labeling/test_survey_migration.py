"""The first release's surveys become answers. This runs on whichever database the tests use."""

from django.db import connection
from django.db.migrations import RunPython
from django.db.migrations.executor import MigrationExecutor

from labeling_study.hosting.data_folder import migrate
from tests.labeling_study.conftest import SHORT
from tests.labeling_study.visitor import preview

BEFORE = ("labeling", "0002_phases_and_buttons")


def models_before_the_upgrade(monkeypatch):
    executor = MigrationExecutor(connection)
    (carry_over,) = executor.loader.get_migration("labeling", "0004_surveys_to_answers").operations
    monkeypatch.setattr(carry_over, "reverse_code", RunPython.noop)
    apps = executor.migrate([BEFORE]).apps
    return apps.get_model("labeling", "Survey"), apps.get_model("labeling", "Coding")


def test_surveys_keep_their_codings_and_the_person_on_the_page_finishes(
    make_study, export, monkeypatch
):
    between, within = make_study(SHORT), make_study(SHORT + '[study]\ndesign = "within"')
    silent, coded, waiting = (preview(between, arm) for arm in ("baseline", "raps", "top1"))
    waiting.go_to("survey")
    several = preview(within, "baseline+top1+raps+top10")
    for study in (between, within):
        del study.settings["questionnaires"]
        study.save()
    survey, coding = models_before_the_upgrade(monkeypatch)
    try:
        for visitor, amounts, strategy in [
            (silent, {}, ""),
            (several, {"top10": "3.00", "top1": "0.00", "raps": "2.00"}, "Guessed"),
            (coded, {"raps": "1.50"}, "I looked"),
        ]:
            last = survey.objects.create(
                participant_id=visitor.record.pk, willingness_to_pay=amounts, strategy=strategy
            )
        for coder in ("ann", "bob"):
            coding.objects.create(
                survey=last, coder=coder, codes=[7], first_codes=[], codes_up_to=18
            )
    finally:
        migrate(connection, "The test database")
    waiting.send(pay_1="2", strategy="Later")

    files = export(between)
    assert [(p["willingness_to_pay"], p["strategy"]) for p in files["participants"]] == [
        ("", ""),
        ("1.50", "I looked"),
        ("2.00", "Later"),
    ]
    assert files["participants"][2]["status"] == "finished"
    assert [tuple(row.values())[:3] for row in files["codings"]] == [
        ("PRE0002", "ann", "7"),
        ("PRE0002", "bob", "7"),
    ]
    files = export(within)
    assert [(row["question"], row["answer"]) for row in files["questionnaires"]] == [
        ("willingness_to_pay_top1", "0.00"),
        ("willingness_to_pay_raps", "2.00"),
        ("willingness_to_pay_top10", "3.00"),
        ("strategy", "Guessed"),
    ]
    assert files["participants"][0]["willingness_to_pay_top10"] == "3.00"
