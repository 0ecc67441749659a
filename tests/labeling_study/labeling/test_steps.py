"""Timed looks, time limits and feedback, and answers by buttons, as the server sees them."""

import json
from base64 import b64decode
from datetime import timedelta

import pytest
from django.db.models import F

from labeling_study.labeling.design.displays import TopK
from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.results.responses import column_names
from labeling_study.labeling.trials.steps import TRIALS
from labeling_study.studies.simulation.participants import simulate
from tests.bundles import make_few_bundle
from tests.labeling_study.visitor import at_once, preview

TOP_2 = '[[conditions]]\nname = "a"\ndisplay = "top_k"\nk = 2\n'
TIMED_OUT = {"label": None, "found_by": "timeout", "confidence": None}
EXPOSURE = {"ms": 500.1, "frames": 30, "frame_ms": 16.67}


@pytest.fixture
def start(load_design, few_bundle):
    """Return a function that takes someone to the trials of a study with buttons."""

    def make(trials, condition="", bundle=few_bundle, page="trials-1"):
        config = f'[trials]\nanswer = "buttons"\ncount = 3\n{trials}\n{TOP_2}{condition}'
        return preview(load_design(bundle, config), "a").go_to(page)

    return make


def paint(visitor, seconds_ago):
    """Say, as the page does, that the step that is due was shown some time ago."""
    due = visitor.due
    event = {
        "token": f"painted-{due['step']}-{seconds_ago}",
        "kind": "painted" if due["step"] == 1 else "step_shown",
        "page": "trials-1",
        "detail": {"position": due["position"], "step": due["step"]},
        "ago_ms": 1000 * seconds_ago,
    }
    assert visitor.api("events", {"events": [event]}).status_code == 204


def test_a_timed_picture_is_served_once_and_at_no_other_address(start, few_bundle):
    visitor = start("exposure_ms = 500\nfeedback = true")
    due, stimulus = visitor.due, TRIALS.due(visitor.record).stimulus
    address = f"{visitor.url}pictures/{due['position']}/0/"
    assert (due["step_kind"], due["look_ms"], due["display"]) == ("look", 500, None)
    assert due["item"] == due["explanations"] == []
    assert visitor.client.get(address).status_code == 404
    assert not visitor.answer(0).json()["saved"]
    assert "item" not in visitor.api("looks", {"position": due["position"] + 1}).json()
    looks = at_once(*[lambda: visitor.api("looks", {"position": due["position"]})] * 4)
    ((block,),) = (look.json()["item"] for look in looks if "item" in look.json())
    picture = (few_bundle.folder / stimulus.picture).read_bytes()
    assert b64decode(block["files"][0].removeprefix("data:image/png;base64,")) == picture
    for step_kind in ("answer", "feedback"):
        assert (visitor.due["step_kind"], visitor.due["item"]) == (step_kind, [])
        assert visitor.client.get(address).status_code == 404
        assert "item" not in visitor.look().json()
        visitor.answer(0)


def test_a_timed_text_is_in_no_state_and_its_note_waits_for_the_first_answer(start, text_bundle):
    visitor = start("exposure_ms = 500", "note = true\nfirst_answer = true", text_bundle)
    stimulus = TRIALS.due(visitor.record).stimulus
    assert "Beer" not in json.dumps(visitor.due)
    assert visitor.look().json()["item"][0]["text"] == stimulus.text
    assert not {"Beer", "weighed"} & set(json.dumps(visitor.due).replace('"', " ").split())
    assert visitor.answer(0).json()["trial"]["explanations"][0]["text"] == stimulus.note
    assert visitor.due["step_kind"] == "answer"


def test_a_note_is_sent_only_in_a_condition_that_shows_it(start, text_bundle):
    visitor = start("", "", text_bundle)
    assert "weighed" not in json.dumps(visitor.due)
    assert visitor.due["item"][0]["text"] == TRIALS.due(visitor.record).stimulus.text


def test_an_export_tells_what_was_shown_and_scored_whatever_the_code_does_today(
    start, export, monkeypatch
):
    visitor = start("")
    shown = visitor.due["display"]["labels"]
    visitor.answer(visitor.truth())
    monkeypatch.setattr(TopK, "labels", lambda *_: [0])
    Trial.objects.update(true_label=(F("true_label") + 1) % 7)
    (row,) = export(visitor.study)["responses"]
    assert (json.loads(row["shown_labels"]), row["correct"]) == (shown, "1")


def test_what_became_of_each_look_is_exported(start, export):
    visitor = start("exposure_ms = 500", "first_answer = true")
    for exposure in (EXPOSURE, EXPOSURE | {"ms": 80, "was_hidden": True}, None):
        visitor.look()
        visitor.api("answers", visitor.answer_for(0) | {"exposure": exposure})
        visitor.answer(0)
    looks = [(row["look"], row["exposure_ms"]) for row in export(visitor.study)["responses"]]
    assert looks == [("whole", "500.1"), ("hidden", "80.0"), ("lost", "")]


def test_feedback_follows_the_final_answer_and_holds_the_next_trial_back(start):
    visitor = start("feedback = true", "first_answer = true")
    truth, position = visitor.truth(), visitor.due["position"]
    assert "feedback" not in visitor.due | visitor.answer(0).json()["trial"]
    assert visitor.go_on().json()["trial"]["step"] == 2
    final = visitor.answer_for(1)
    visitor.api("answers", final)
    assert visitor.due["feedback"] == {
        "label": 1,
        "value": None,
        "correct": truth == 1,
        "true_label": truth,
    }
    for change in ({"step": 3}, {"position": position + 1, "step": 1}):
        assert not visitor.api("answers", final | change | {"label": truth}).json()["saved"]
    assert visitor.client.get(f"{visitor.url}pictures/{position + 1}/0/").status_code == 404
    for _ in range(2):
        reply = visitor.api("onward", {"position": position}).json()
        assert (reply["trial"]["number"], reply["trial"]["elapsed_ms"]) == (2, None)
        assert not reply["out_of_date"]
    visitor.answer(0)
    assert visitor.api("onward", {"position": position}).json()["out_of_date"]


def test_the_page_of_trials_ends_only_after_its_last_feedback(start):
    visitor = start("feedback = true", page="practice-1")
    assert visitor.answer(0).json()["page"] == "practice-1"
    assert visitor.go_on().json()["page"] == "comprehension"


def test_each_answer_s_limit_starts_when_it_is_shown_and_a_reload_does_not_reset_it(start):
    visitor = start("time_limit_seconds = 600\nexposure_ms = 100", "first_answer = true")
    visitor.look()
    for _step in (1, 2):
        # The reply that leads to this step was an hour on its way.
        Trial.objects.update(served_at=F("served_at") - timedelta(hours=1))
        Answer.objects.update(saved_at=F("saved_at") - timedelta(hours=1))
        assert visitor.due["left_ms"] == 600_000
        for seconds_ago in (400, 0):
            paint(visitor, seconds_ago)
            assert 100_000 < visitor.due["left_ms"] <= 200_000
        visitor.answer(0)
    assert not Answer.objects.filter(arrived_late=True).exists()


@pytest.mark.parametrize("first_answer", ["false", "true"])
@pytest.mark.parametrize(
    ("seconds_ago", "taken_ms", "by_limit", "is_late", "counts"),
    [
        (1, 1000, False, "0", True),
        (21, 1000, False, "1", True),
        (60, 60_000, True, "1", True),
        (60, 60_000, False, "1", False),
    ],
    ids=["prompt", "delayed by the network", "sent by a sleeping tab", "chosen too late"],
)
def test_a_label_counts_if_it_was_chosen_in_time_however_late_it_arrives(
    start, export, first_answer, seconds_ago, taken_ms, by_limit, is_late, counts
):
    visitor = start("time_limit_seconds = 10", f"first_answer = {first_answer}")
    times = {"response_ms": taken_ms, "step_ms": taken_ms, "sent_by_limit": by_limit}
    if first_answer == "true":
        visitor.answer(0)
        times["response_ms"] += 100_000
    paint(visitor, seconds_ago)
    answer = visitor.answer_for(truth := visitor.truth()) | times
    for _ in range(2):
        reply = visitor.api("answers", answer).json()
        assert (reply["earnings"], reply["out_of_date"]) == ("$4.25" if counts else "$4.00", False)
    (row,) = export(visitor.study)["responses"]
    assert (row["arrived_late"], row["sent_by_limit"]) == (is_late, str(int(by_limit)))
    judged = [row[name] for name in ("correct", "timed_out", "chosen_label", "late_label")]
    assert judged == (["1", "0", str(truth), ""] if counts else ["0", "1", "", str(truth)])


def test_a_page_gains_no_time_by_not_saying_when_it_painted(start):
    visitor = start("time_limit_seconds = 5")
    visitor.client.get(visitor.url + visitor.due["item"][0]["files"][0])
    Trial.objects.update(served_at=F("served_at") - timedelta(seconds=60))
    answer = visitor.answer_for(visitor.truth()) | {"response_ms": 60_000}
    assert visitor.api("answers", answer).json()["earnings"] == "$4.00"


def test_a_stored_factor_keeps_the_name_of_a_newer_column(start, export, tmp_path):
    bundle = make_few_bundle(tmp_path / "bundle", factor="Arrived late")
    (visitor := start("", bundle=bundle)).answer(0)
    (row,) = export(visitor.study)["responses"]
    assert row["Arrived late"] in ("arm", "back")
    assert (row["trial_arrived_late"], "arrived_late" in row) == ("0", False)
    assert {"arrived_late", "sent_by_limit"} <= set(column_names())


def test_only_a_time_limit_excuses_a_missing_label_or_confidence(start):
    timed, untimed = start("confidence = true\ntime_limit_seconds = 60"), start("confidence = true")
    for change in (TIMED_OUT, {"confidence": None, "sent_by_limit": True}):
        assert timed.api("answers", timed.answer_for(0) | change).json()["saved"]
        assert untimed.api("answers", untimed.answer_for(0) | change).status_code == 400
    assert untimed.api("answers", untimed.answer_for(0) | {"confidence": None}).status_code == 400
    for change in ({"label": None}, {"found_by": "timeout"}):
        assert timed.api("answers", timed.answer_for(0) | change).status_code == 400


def test_an_attention_check_has_no_look_limit_or_feedback(start):
    phases = "exposure_ms = 50\ntime_limit_seconds = 60\nfeedback = true"
    visitor = start(f"{phases}\nattention_checks = 1")
    while visitor.due["kind"] != "attention":
        visitor.look(), visitor.answer(0), visitor.go_on()
    assert (visitor.due["step_kind"], visitor.due["left_ms"]) == ("answer", None)
    assert visitor.answer(0).json()["trial"]["step_kind"] == "look"


def test_the_searches_are_taught_in_the_first_practice_which_has_no_limit(load_design, few_bundle):
    study = load_design(few_bundle, f"[trials]\npractice = 2\ntime_limit_seconds = 60\n{TOP_2}")
    visitor, seen = preview(study, "a").go_to("practice-1"), []
    while due := visitor.due:
        seen.append((due["practice_number"], due["practise"], due["left_ms"]))
        visitor.answer(0)
    assert seen == [(1, ["dropdown", "keyword", "bottom_up"], None), (2, [], 60_000)]


@pytest.mark.parametrize(("other_button", "status"), [("false", 400), ("true", 200)])
def test_a_label_that_is_not_shown_needs_the_other_button(start, other_button, status):
    visitor = start("", f"limit_answers = true\nother_button = {other_button}")
    hidden = min({0, 1, 2} - set(visitor.due["display"]["labels"]))
    answer = visitor.answer_for(hidden) | {"found_by": "other"}
    assert visitor.api("answers", answer).status_code == status


def test_simulated_participants_go_through_every_step_at_once(load_design, few_bundle, export):
    config = f"""
        study.design = "within"
        [trials]
        answer = "buttons"
        count = 20
        practice = 2
        exposure_ms = 200
        time_limit_seconds = 60
        feedback = true
        confidence = true
        attention_checks = 1
        {TOP_2}limit_answers = true
        other_button = true
        first_answer = true
        [[conditions]]
        name = "b"
        display = "none"
    """
    list(simulate(study := load_design(few_bundle, config), 2))
    rows = export(study)["responses"]
    assert [(row["look"], row["exposure_ms"]) for row in rows] == [("whole", "200.0")] * 40
    assert {row["found_by"] for row in rows} - {"timeout"} == {"button", "prediction", "other"}
