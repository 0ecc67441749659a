import json
import re
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling_study.labeling.models import Answer
from labeling_study.labeling.trials.steps import TRIALS
from tests.labeling_study.visitor import Visitor, at_once, preview

ONE_CONDITION = '[[conditions]]\nname = "only"\n'


def in_trials(study, arm="only"):
    return preview(study, arm).go_to("trials-1")


def stimulus_of(visitor):
    return TRIALS.due(visitor.record).stimulus


def test_each_condition_shows_what_the_paper_shows(study, bundle):
    assert in_trials(study, "baseline").due["display"] is None
    for arm, layout, size in (
        ("top1", "single", 1),
        ("top10", "table", 10),
        ("raps", "grid", None),
    ):
        visitor = in_trials(study, arm)
        display, stimulus = visitor.due["display"], stimulus_of(visitor)
        assert display["layout"] == layout
        assert display["labels"] == bundle.prediction(stimulus).ranking[: size or stimulus.set_size]
        assert (display["scores"] or [None])[0] == ("50.0%" if size else None)


def test_a_correct_answer_earns_the_bonus_and_practice_does_not(study):
    visitor = in_trials(study, "top1")
    assert visitor.api("trial").json()["earnings"] == "$4.00"
    assert visitor.answer(visitor.truth()).json()["earnings"] == "$4.25"
    assert visitor.answer((visitor.truth() + 1) % 1000).json()["earnings"] == "$4.25"


def test_the_same_answer_sent_at_once_is_saved_and_paid_once(study):
    visitor = in_trials(study, "raps")
    answer = visitor.answer_for(visitor.truth())
    replies = [reply.json() for reply in at_once(*[lambda: visitor.api("answers", answer)] * 6)]
    assert sum(reply["saved"] for reply in replies) == 1
    assert {reply["trial"]["number"] for reply in replies} == {2}
    assert visitor.record.bonus == Decimal("0.25")


def test_a_stale_tab_cannot_change_an_answer_and_nobody_can_answer_ahead(study):
    visitor = in_trials(study, "raps")
    answer = visitor.answer_for(5)
    visitor.api("answers", answer)
    visitor.api("answers", answer | {"label": 6})
    visitor.api("answers", answer | {"position": answer["position"] + 2})
    assert [a.label for a in Answer.objects.filter(trial__kind="scored")] == [5]


@pytest.mark.parametrize(
    "change",
    [{"label": 1000}, {"label": -1}, {"label": "cat"}, {"confidence": 3}, {"response_ms": -1}],
)
def test_an_impossible_answer_is_refused(study, change):
    visitor = in_trials(study, "baseline")
    assert visitor.api("answers", visitor.answer_for(1) | change).status_code == 400
    assert visitor.due["number"] == 1


def test_only_the_picture_that_is_due_is_served_and_it_is_the_bundle_s(study, bundle):
    visitor = Visitor(study).consent().go_to("ready-1")
    assert visitor.client.get(f"{visitor.url}pictures/2/0/").status_code == 404
    visitor.go_to("trials-1")
    picture = visitor.client.get(visitor.url + visitor.due["item"][0]["files"][0])
    assert picture.content == (bundle.folder / stimulus_of(visitor).picture).read_bytes()
    assert "Content-Disposition" not in picture
    assert visitor.client.get(f"{visitor.url}pictures/3/0/").status_code == 404


def test_what_a_baseline_page_is_told_does_not_depend_on_the_stimulus(study):
    visitors = [in_trials(study, "baseline") for _ in range(4)]
    assert len({stimulus_of(visitor).id for visitor in visitors}) > 1
    assert len({visitor.api("trial").content for visitor in visitors}) == 1


def test_a_reload_does_not_restart_the_clock(study):
    visitor = in_trials(study, "top1")
    assert visitor.due["elapsed_ms"] is None
    painted = {
        "kind": "painted",
        "page": "trials-1",
        "detail": {"position": visitor.due["position"]},
    }
    for ago in (60_000, 0):
        visitor.api("events", {"events": [painted | {"token": f"visit-{ago:06d}", "ago_ms": ago}]})
    assert visitor.due["elapsed_ms"] >= 60_000


def test_a_hidden_order_and_hidden_scores_never_reach_the_page(make_study, bundle):
    config = 'display = "top_k"\nk = 25\nscores = false\norder = "name"'
    visitor = in_trials(make_study(ONE_CONDITION + config))
    display = visitor.due["display"]
    names = [bundle.tree.leaf(label).name.casefold() for label in display["labels"]]
    assert names == sorted(names)
    assert set(display["labels"]) == set(bundle.prediction(stimulus_of(visitor)).ranking[:25])
    assert "%" not in json.dumps(display)


def test_a_set_can_be_shown_at_another_alpha_and_limit_the_answers(make_study):
    visitor = in_trials(
        make_study(ONE_CONDITION + 'display = "set"\nalpha = 0.2\nlimit_answers = true')
    )
    for _ in range(16):
        shown = visitor.due["display"]["labels"]
        assert len(shown) == min(5, stimulus_of(visitor).set_size)
        assert visitor.answer(min(set(range(9)) - set(shown))).status_code == 400
        assert visitor.answer(shown[-1]).json()["saved"]


def test_predictions_and_earnings_wait_for_the_first_answer(make_study, export):
    study = make_study(ONE_CONDITION + 'display = "set"\nfirst_answer = true')
    visitor = in_trials(study)
    truth = visitor.truth()
    assert visitor.due["display"] is None
    after_first = visitor.answer(truth).json()
    assert after_first["earnings"] == "$4.00"
    assert after_first["trial"]["display"]["labels"]
    assert export(study)["responses"] == []
    assert visitor.answer((truth + 1) % 1000).json()["earnings"] == "$4.00"
    (row,) = export(study)["responses"]
    assert (row["first_label"], row["first_correct"], row["correct"]) == (str(truth), "1", "0")


def test_earnings_can_be_held_to_the_end(make_study):
    visitor = in_trials(make_study('[trials]\nearnings = "end"'), "top1")
    assert visitor.answer(visitor.truth()).json()["earnings"] is None
    assert "4.25" not in visitor.client.get(visitor.url).text
    assert "$8.00" in visitor.client.get(visitor.go_to("complete").url).text


def test_attention_checks_are_counted_and_neither_paid_nor_responses(make_study, export):
    study = make_study("[trials]\nattention_checks = 2")
    visitor = in_trials(study, "top10")
    while visitor.due["kind"] != "attention":
        visitor.answer(visitor.truth())
    assert (visitor.due["display"], visitor.due["item"][0]["files"]) == (None, [])
    visitor.answer((visitor.truth() + 1) % 1000)
    visitor.go_to("complete")
    files = export(study)
    person = files["participants"][0]
    assert (person["attention_checks"], person["attention_passed"], person["bonus"]) == (
        "2",
        "1",
        "4.00",
    )
    assert [int(row["trial"]) for row in files["responses"]] == list(range(1, 17))


def test_a_response_row_holds_what_happened(study, export, bundle):
    visitor = in_trials(study, "top10")
    stimulus, chosen = stimulus_of(visitor), visitor.due["display"]["labels"][4]
    away = {
        "token": "visit-0001",
        "kind": "away",
        "page": "trials-1",
        "trial": 1,
        "duration_ms": 1200,
    }
    visitor.api("events", {"events": [away, away | {"token": "visit-0002"}]})
    visitor.answer(chosen)
    (row,) = export(study)["responses"]
    expected = {
        "condition": "top10",
        "stimulus": stimulus.id,
        "source": stimulus.item.removeprefix("photos/"),
        "true_label": stimulus.true_label,
        "chosen_label": chosen,
        "correct": 0,
        "path_length": bundle.tree.distance(chosen, stimulus.true_label),
        "display_had_truth": int(stimulus.advice_of().true_rank <= 10),
        "chosen_from_display": 1,
        "response_ms": 5000,
        "away_ms": 2400,
    }
    assert {name: row[name] for name in expected} == {n: str(v) for n, v in expected.items()}


def test_a_trial_runs_only_its_written_out_statements(study):
    visitor = in_trials(study, "raps")
    url, answer = visitor.url + visitor.due["item"][0]["files"][0], visitor.answer_for(5)
    with CaptureQueriesContext(connection) as queries:
        assert visitor.client.get(url).status_code == 200
        assert visitor.api("answers", answer).json()["saved"]
    # The ORM quotes its tables' names, and takes longer to compose a query than to run it.
    assert len(queries) > 4
    assert not [query for query in queries if re.search(r'(FROM|INTO|UPDATE) "', query["sql"])]
