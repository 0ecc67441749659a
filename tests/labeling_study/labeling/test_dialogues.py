"""Dialogues in a labeling study. The made-up model has the scores 0.508, 0.25, 0.125 and so on."""

import json
import re
import tomllib
from decimal import Decimal
from types import SimpleNamespace

import pytest

from labeling_study.dialogues.models import Stream, Update
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Answer, Dialogue
from labeling_study.labeling.trials.dialogues import conditions_of
from labeling_study.studies.design.protocol import protocol_of
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.models import Study
from labeling_study.studies.privacy.erasure import withdraw
from labeling_study.studies.tasks import task_of
from study_analysis.labeling.export import read_export
from study_analysis.labeling.sections import dialogues
from study_analysis.reading.description import read_description
from study_analysis.reporting.report import Report
from tests.bundles import make_advisers_bundle
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.crowd import replay_labeling, run_crowd
from tests.labeling_study.labeling.test_steps import EXPOSURE, paint
from tests.labeling_study.visitor import at_once, preview
from tests.study_analysis.reading import section, text_of

TALK = '[[conditions]]\nname = "talk"\ndisplay = "dialogue"\n'
TARGETS = "harm = 0.05\ncomplementarity = 0.1\n"
FROM_0 = f"{TARGETS}tuned_start = false\n"


@pytest.fixture
def talk(load_design, few_bundle):
    """Return a function that makes a study, and brings someone to its first scored trial."""

    def start(condition=FROM_0, trials="practice = 0", thresholds=None):
        config = f'[trials]\nanswer = "buttons"\ncount = 2\n{trials}\n{TALK}{condition}'
        person = preview(load_design(few_bundle, config), "talk").go_to("trials-1")
        if thresholds:
            Stream.objects.update(
                harm_threshold=thresholds[0], complementarity_threshold=thresholds[1]
            )
        return person

    return start


def ranking(person):
    bundle, trial = (
        person.study.materials.bundle,
        person.record.trials.get(position=person.due["position"]),
    )
    return bundle.prediction(bundle.candidates[trial.candidate]).ranking


def propose(person, best, *others):
    return person.api("answers", person.answer_for(best) | {"other_labels": others})


def test_each_reply_follows_the_thresholds_and_the_final_answer_is_scored(talk, export):
    person = talk(thresholds=(0.45, 0.25))
    order, truth = ranking(person), person.truth()
    assert person.due["display"] is None
    # A label of their own needs a score of (0.01 / 7) ** 0.45, or 0.052, and any other 0.19.
    due = propose(person, order[3], order[5]).json()["trial"]
    assert due["display"]["labels"] == [order[0], order[1], order[3]]
    assert due["dialogue"].items() >= {"max_labels": 3, "proposal": [order[3], order[5]]}.items()
    due = propose(person, order[2]).json()["trial"]
    assert (due["display"]["labels"], due["dialogue"]["max_labels"]) == (order[:3], None)
    assert due["dialogue"]["before"] == sorted([order[0], order[1], order[3]])
    assert not Update.objects.exists()
    person.answer(truth)
    assert person.record.bonus == Decimal("0.25")

    files = export(person.study)
    (response,), (dialogue,) = files["responses"], files["dialogues"]
    assert json.loads(response["shown_labels"]) == order[:3]
    assert (response["first_label"], response["correct"]) == (str(order[3]), "1")
    assert (dialogue["harm_threshold"], dialogue["final_had_truth"]) == ("0.45", "1")
    sets = [json.loads(row["human_set"]) for row in files["rounds"]]
    assert sets == [[order[3], order[5]], [order[2]], [truth]]


def test_the_page_learns_no_truth_no_score_and_no_hidden_order(talk):
    person = talk(FROM_0 + 'order = "class"\nlog_scale = false', thresholds=(0, 0.9))
    order = ranking(person)
    person.record.trials.update(true_label=7777)
    reply = propose(person, order[6])
    assert reply.json()["trial"]["display"]["labels"] == sorted(order[:3])
    assert not any(word in reply.text for word in ("7777", "%", "threshold", "0.9", "item-"))


@pytest.mark.parametrize(
    ("setting", "size", "had_truth"), [("", 1, "01"), ("allow_empty = true", 0, "0")]
)
def test_an_empty_set_becomes_the_likeliest_label_unless_it_is_allowed(
    talk, export, setting, size, had_truth
):
    person = talk(f"{FROM_0}rounds = 1\n{setting}")
    order = ranking(person)
    assert propose(person, order[6]).json()["trial"]["display"]["labels"] == order[:size]
    person.answer(0)
    assert export(person.study)["responses"][0]["display_had_truth"] in tuple(had_truth)


def test_a_step_that_is_sent_many_times_at_once_plays_one_round_and_makes_one_update(talk):
    person = talk(f"{FROM_0}rounds = 1")
    person.record.trials.update(true_label=(least_likely := ranking(person)[6]))
    for _ in range(2):
        body = person.answer_for(least_likely)
        at_once(*[lambda body=body: person.api("answers", body)] * 4)
    assert (Dialogue.objects.get().human_sets, Update.objects.count()) == ([[least_likely]], 1)
    assert Stream.objects.get().thresholds == pytest.approx((0.1 * (1 - 0.05), 0))


def test_a_dialogue_that_ends_early_is_paid_updates_once_and_replays(talk, tmp_path):
    person = talk(f"{TARGETS}rounds = 3")
    early = {"ends_early": True}
    assert person.api("answers", person.answer_for(0) | early).status_code == 400
    propose(person, 0)
    final = person.answer_for(person.truth()) | early
    assert person.api("answers", final | {"other_labels": [7]}).status_code == 400
    assert person.due["steps"] == 4
    stale = person.answer_for(1) | {"response_ms": 1}
    at_once(*[lambda: person.api("answers", final)] * 3)
    assert person.api("answers", stale).json()["out_of_date"]
    assert (person.record.bonus, Update.objects.count()) == (Decimal("0.25"), 1)
    export_study(person.study, folder := tmp_path / "export", ["preview"])
    replay_labeling(folder, "talk", harm=0.05, complementarity=0.1)


def test_a_stored_study_keeps_every_round(talk):
    assert not StudyFile.from_stored(tomllib.loads(TALK + TARGETS)).conditions[0].early_answer
    propose(person := talk(f"{FROM_0}early_answer = false"), 0)
    assert person.api("answers", person.answer_for(0) | {"ends_early": True}).status_code == 400


def test_too_many_repeated_or_unknown_labels_are_refused(talk):
    person = talk(f"{FROM_0}rounds = 1")
    wrong = [(0, 1, 2, 3), (0, 1, 1), (0, 0), (0, 7), (0, -1)]
    assert {propose(person, *labels).status_code for labels in wrong} == {400}
    assert propose(person, 0, 1, 2).status_code == 200
    assert propose(person, 0, 1).status_code == 400


def test_with_two_classes_a_proposal_holds_one(load_design, text_bundle):
    person = preview(load_design(text_bundle, TALK), "talk").go_to("trials-1")
    assert person.due["dialogue"]["max_labels"] == 1


def test_practice_and_attention_checks_make_no_update_and_an_erased_dialogue_keeps_its_own(
    talk, export, researcher
):
    person = talk("", "practice = 1\nattention_checks = 1\nfeedback = true\nconfidence = true")
    assert (Dialogue.objects.count(), Update.objects.count()) == (1, 0)
    assert not person.due["asks_confidence"]
    assert Stream.objects.get().thresholds == conditions_of(person.study)["talk"].start > (0.1,)
    person.go_to("survey")
    console = f"/console/s/{person.study}/"
    assert "2 dialogues" in researcher.get(f"{console}error-rates/?cohort=preview").text
    assert "Proposed: " in researcher.get(f"{console}monitor/preview/1/").text
    withdraw(person.record)
    files = export(person.study)
    assert [row["participant"] for row in files["dialogues"]] == ["", ""]
    assert (files["rounds"], Dialogue.objects.count()) == ([], 0)


def test_each_round_has_its_own_time_and_only_a_proposal_that_is_made_too_late_is_empty(talk):
    person = talk(f"{FROM_0}rounds = 3", "practice = 0\ntime_limit_seconds = 20")
    propose(person, 0)
    for step_ms in (1000, 60_000):
        paint(person, seconds_ago=60)
        proposal = person.answer_for(1) | {"other_labels": [2], "step_ms": step_ms}
        assert person.api("answers", proposal).json()["trial"]["left_ms"] == 20_000
    assert Dialogue.objects.get().human_sets == [[0], [1, 2], []]
    assert Answer.objects.get(step=3).overdue["other_labels"] == [2]


def test_a_dialogue_whose_look_was_lost_updates_the_thresholds_but_is_no_result(talk, tmp_path):
    person = talk(f"{FROM_0}rounds = 1", "practice = 0\nexposure_ms = 100")
    for exposure, miss in ((None, 1), (EXPOSURE, 0)):
        person.look()
        label = (person.truth() + miss) % 7
        person.api("answers", person.answer_for(label) | {"exposure": exposure})
        person.answer(label)
    export_study(person.go_to("complete").study, folder := tmp_path / "export", ["preview"])
    export = read_export(folder, read_description(folder), None)
    text = section(dialogues.report_dialogues, export, dialogues.read_streams(export), 0)
    assert "all 2 dialogues" in text
    assert re.search(
        r"Talk.*\nHuman alone \| 100.0%\nAI alone \| [\d.]+%\nTogether \| 100.0%", text
    )


def test_the_ai_alone_is_the_dialogue_s_own_adviser(load_design, export, tmp_path):
    bundle = make_advisers_bundle(tmp_path / "bundle", count=4)
    config = (
        f'[trials]\nanswer = "buttons"\ncount = 4\npractice = 0\n{TALK}{FROM_0}adviser = "weak"'
    )
    files = export(preview(load_design(bundle, config), "talk").go_to("survey").study)
    top_is_true = [row["top1_label"] == row["true_label"] for row in files["responses"]]
    assert [row["ai_alone_had_truth"] == "1" for row in files["dialogues"]] == top_is_true
    assert sum(top_is_true) == 2


def test_a_study_without_dialogues_has_none_of_their_pages_or_files(
    load_design, few_bundle, researcher, export
):
    study = load_design(few_bundle)
    assert "Error rates" not in researcher.get(f"/console/s/{study}/").text
    assert researcher.get(f"/console/s/{study}/error-rates/").status_code == 404
    assert "dialogues" not in export(study)


@pytest.mark.slow
def test_targets_that_are_left_out_are_chosen_and_written_into_the_protocol(make_study):
    study = make_study(f"{TALK}rounds = 1\nharm = 0.1")
    (stored,) = json.loads(protocol_of(study))["settings"]["conditions"]
    # A fifth of the true labels have rank 700, which no short reply can reach.
    assert stored["harm"] == 0.1 < stored["complementarity"] < 0.5
    assert conditions_of(study)["talk"].tuning.set_size <= 6


def test_a_target_that_is_emptied_in_the_console_is_chosen_again(
    load_design, few_bundle, researcher
):
    study = load_design(few_bundle, f"{TALK}complementarity = 0.9")
    assert Tab(researcher, study).save(conditions__0__complementarity="")
    study = Study.named(study.slug)
    assert study.settings["conditions"][0]["complementarity"] < 0.5
    assert task_of(study).warnings(study) == []


def test_simulated_dialogues_are_about_the_stimuli_as_they_are_dealt(load_design, few_bundle):
    phase = '[[phases]]\nname = "only"\ncount = 1\norder = "fixed"'
    study = load_design(few_bundle, f"{TALK}{TARGETS}{phase}")
    condition, rng = conditions_of(study)["talk"], study.rng_for("test")
    dialogue = SimpleNamespace(respond=lambda *_: frozenset())
    first = min(few_bundle.stimuli, key=lambda stimulus: stimulus.row)
    assert {condition.simulate(dialogue, rng) for _ in range(20)} == {first.true_label}


def test_a_target_that_asks_nothing_is_named(load_design, few_bundle):
    study = load_design(few_bundle, f"{TALK}complementarity = 0.9")
    (warning,) = task_of(study).warnings(study)
    assert warning.startswith("In talk, people meet complementarity = 0.9 with no help")
    works = re.search(r"In simulation, (complementarity = \S+) works", warning)[1]
    corrected = load_design(few_bundle, TALK + works)
    assert task_of(corrected).warnings(corrected) == []


def test_a_target_that_would_fill_the_replies_with_every_label_is_named(make_study):
    # A fifth of the true labels have rank 700, and a score of nearly 0.
    study = make_study(f"{TALK}rounds = 1\ncomplementarity = 0.02")
    assert re.search(r"the AI needs \d{3} labels on average", task_of(study).warnings(study)[-1])


@pytest.mark.slow
@pytest.mark.races
def test_overlapping_dialogues_replay_exactly_keep_their_bounds_and_are_reported(
    load_design, few_bundle, host, tmp_path
):
    config = '[study]\ndesign = "within"\n[trials]\ncount = 12\npractice = 0\n'
    config += f'{TALK}{TARGETS}rounds = 3\nharm_rule = "ever_proposed"\n'
    config += '[[conditions]]\nname = "top3"\ndisplay = "top_k"\nk = 3'
    run_crowd(load_design(few_bundle, config), host, 8, 48, folder := tmp_path / "export")
    replay_labeling(folder, "talk", harm=0.05, complementarity=0.1, harm_rule="ever_proposed")
    export = read_export(folder, read_description(folder), None)
    dialogues.report_dialogues(report := Report("", ""), export, dialogues.read_streams(export), 0)
    assert report.files().keys() >= {"dialogue_estimates.csv", "error_rates.pdf"}
    (tmp_path / "report.html").write_bytes(report.files()["report.html"])
    assert text_of(tmp_path).count("| yes |") == 2
