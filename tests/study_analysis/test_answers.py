"""Probabilities, verification, phases and several advisers, on cases worked out on paper."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from study_analysis.analyze import analyze
from study_analysis.errors import AnalysisError
from study_analysis.labeling import models
from study_analysis.labeling.report import make_report
from tests.study_analysis.reading import bare, read, text_of
from tests.study_analysis.simulated import write

pytestmark = pytest.mark.usefixtures("undrawn")
TOP = {"display": "top_k", "k": 1}


def report_of(folder, columns, trials, settings=None, **description):
    """Six people in each condition give the same answers. A trial starts with its condition."""
    rows = [(f"{row[0]}{person}", *row) for person in range(6) for row in trials]
    answers = pd.DataFrame(rows, columns=["participant", "condition", *columns.split()])
    answers["trial"] = answers.groupby("participant").cumcount() + 1
    described = {"slug": "s", "settings": settings, **description} if settings else {}
    return make_report(read(write(folder, answers, **described)), 0, quick=True)


def estimates(report, outcome):
    table = report.tables["overall"]
    return table[table["outcome"] == outcome].set_index("condition")["estimate"].to_dict()


def test_probabilities_have_a_brier_score_and_a_weight_of_advice(tmp_path):
    def trial(condition, before, after, shown=1):
        lists = (json.dumps([1 - p, p]) for p in (before, after))
        return condition, 1, 1, 0.8, shown, *lists, int(after > 0.5)

    # Halfway to a shown 0.8; past it; away from it; already there; and never asked for.
    moves = [(0.4, 0.6), (0.6, 1), (0.6, 0.2), (0.8, 1), (0.4, 0.6, 0)]
    trials = [trial(name, *move) for name in ("told", "untold") for move in moves]
    conditions = [{"name": "Told", "scores": True, **TOP}, {"name": "untold", **TOP}]
    columns = "true_label top1_label top1_score advice_shown first_probabilities probabilities"
    report = report_of(tmp_path, f"{columns} correct", trials, {"conditions": conditions})
    assert estimates(report, "brier")["Told"] == pytest.approx((0.16 + 0.64 + 0.16) / 5)
    expected = {"Told": (0.5 + 1 + 0) / 3, "untold": (1 / 3 + 1 + 0 + 1) / 4}
    assert estimates(report, "weight_of_advice") == pytest.approx(expected)
    assert "are left out (6 in all)" in text_of(report)
    calibration = report.tables["calibration"][:3][["probability", "estimate", "n"]]
    assert calibration.to_numpy() == pytest.approx(
        np.array([[0.6, 1, 12], [0.8, 0, 6], [1, 1, 12]])
    )


@pytest.mark.parametrize(
    ("label", "shares", "said"),
    [
        (0, "[60, 40]", "a list that adds up to 1"),
        (2, "[0.6, 0.4]", "Count labels from 0"),
        ("cat", "[0.6, 0.4]", "the order of its probabilities is unknown"),
    ],
)
def test_probabilities_that_could_be_misread_are_refused(tmp_path, label, shares, said):
    with pytest.raises(AnalysisError, match=said):
        report_of(tmp_path, "true_label probabilities correct", [("a", label, shares, 1)])


def test_the_answers_of_zhang_2023_give_their_weight_of_advice_and_effects(shared_data, tmp_path):
    factors = ["source_told", "reasons"]
    results = analyze(shared_data / "zhang-2023", tmp_path, crossed=factors, quick=True)
    assert "the weight of advice was 0.389 [" in text_of(tmp_path)
    answers = pd.read_csv(shared_data / "zhang-2023/responses.csv")
    cells = answers.groupby(factors)["correct"].mean().to_numpy()
    weights = np.array([[-0.5, -0.5, 0.5, 0.5], [-0.5, 0.5, -0.5, 0.5], [1, -1, -1, 1]])
    assert list(results.effects["estimate"][:3]) == pytest.approx(weights @ cells)
    assert set(results.effects["outcome"]) == {"accuracy", "brier", "weight_of_advice"}


def test_verification_has_hits_false_alarms_and_d_prime(tmp_path):
    right = [("a", 0, 0, 0, 1, 1)] * 3 + [("a", 0, 0, None, 0, 0)]
    wrong = [("a", 0, 1, 1, 1, 0)] + [("a", 0, 1, None, 0, 1)] * 4
    timed_out = [("a", 0, 0, None, None, 0)]
    columns = "true_label top1_label chosen_label accepted correct"
    report = report_of(tmp_path, columns, right + wrong + timed_out)
    assert (estimates(report, "hit_rate"), estimates(report, "false_alarm_rate")) == (
        {"a": 0.75},
        {"a": 0.2},
    )
    expected = norm.ppf(18.5 / 25) - norm.ppf(6.5 / 31)
    assert report.tables["d_prime"]["estimate"][0] == pytest.approx(expected)
    assert "Both rates leave out trials with no answer (6 in all)." in report.methods


PHASES = [
    {"name": "training", "count": 1, "scored": False},
    {"name": "solo", "count": 2, "advice": False},
    {"name": "test", "count": 2, "bonus_per_correct": "1.00"},
]
IN_PHASES = [
    (name, phase, int(phase != "training"), int(phase == "test" and name == "aided"), int(right))
    for name, rights in {"alone": "01110", "aided": "00011"}.items()
    for phase, right in zip(["training", "solo", "solo", "test", "test"], rights, strict=True)
]
CONDITIONS = [{"name": "alone", "display": "none"}, {"name": "aided", **TOP}]


@pytest.mark.parametrize("settings", [{"phases": PHASES, "conditions": CONDITIONS}, None])
def test_conditions_are_compared_on_the_scored_phases_with_advice(tmp_path, settings):
    report = report_of(tmp_path, "phase scored advice_shown correct", IN_PHASES, settings)
    assert estimates(report, "accuracy") == {"alone": 0.5, "aided": 1}
    by_phase = report.tables["accuracy_by_group"].set_index(["level", "condition"])["estimate"]
    assert by_phase["solo"].to_dict() == {"alone": 1, "aided": 0}


def test_a_test_without_advice_after_training_is_not_the_two_together(tmp_path):
    trials = [row for row in IN_PHASES if row[1] != "test"]
    settings = {"phases": PHASES[:2], "conditions": CONDITIONS}
    text = text_of(report_of(tmp_path, "phase scored advice_shown correct", trials, settings))
    assert "No advice was in view on these trials" in text
    assert "together" not in text


def test_the_methods_give_the_advice_s_accuracy_beside_the_share_that_had_it(tmp_path):
    trials = [("aided", 1, 1, 1), *[("aided", 0, None, 0)] * 3]
    settings = {"conditions": [{"name": "aided", "display": "given"}]}
    report = report_of(tmp_path, "advice_shown display_had_truth correct", trials, settings)
    assert "100.0% of trials with advice in view, which were 25.0% of all." in text_of(report)


def test_unscored_phases_are_left_out_and_the_methods_say_how_trials_were_dealt(tmp_path):
    trials = [(*row, "ab"[place % 2], "x") for place, row in enumerate(IN_PHASES)]
    report = report_of(
        tmp_path,
        "phase scored advice_shown correct site age",
        trials,
        {"phases": PHASES, "conditions": CONDITIONS, "stimuli": {"sampling": "random"}},
        factors={"site": ["a", "b"]},
        recorded={"age": ["x", "y"]},
    )
    assert "training" not in set(report.tables["accuracy_by_group"]["level"])
    assert read(tmp_path).crossed[0] == "phase"
    for words in (
        "We analysed 48 answers",
        "balanced over site",
        "site were 50% in a and 50% in b",
        "We recorded age, without balancing.",
        "training had 1 trial, with advice, not scored. The phase solo had 2 trials, without",
    ):
        assert words in text_of(report)


def test_the_models_centre_the_trial_within_each_phase(tmp_path):
    report_of(tmp_path, "phase scored advice_shown correct", IN_PHASES)
    assert list(models.Data.of(read(tmp_path).scored).trial[:4]) == [-1, 1, -1, 1]


def test_a_stored_factor_keeps_the_name_of_a_newer_column(tmp_path):
    trials = [("aided", "early", "no", "main", 1, 1), ("aided", "late", "maybe", "main", 1, 0)]
    factors = {"phase": ["early", "late"], "Scored": ["no", "maybe"]}
    columns = "phase Scored trial_phase trial_scored correct"
    report = report_of(tmp_path, columns, trials, {"conditions": CONDITIONS}, factors=factors)
    assert list(report.tables["accuracy_by_group"]["level"]) == ["early", "late", "no", "maybe"]


def test_each_adviser_stands_beside_its_team_with_its_abstentions(tmp_path):
    # Both meet the same stimuli. The second is right once, wrong once, and abstains twice.
    good = [("good", "strong", n, 0, 0, 0, n % 2, n % 2) for n in range(4)]
    shy = [
        ("shy", "weak", n, 0, top, int(n > 1), int(n < 2), 1)
        for n, top in enumerate([0, 1, None, None])
    ]
    conditions = [{"name": "good", "reveal": "request", **TOP}, {"name": "shy", "display": "given"}]
    columns = "adviser stimulus true_label top1_label abstained advice_shown correct"
    report = report_of(tmp_path, columns, good + shy, {"conditions": conditions})
    assert estimates(report, "ai_accuracy") == {"good": 1, "shy": 0.5}
    text = bare(text_of(report))
    assert "The adviser strong alone (in good), by its top label, scored 100.0%." in text
    assert (
        "(in shy), by its top label, scored 50.0% on the 50.0% of trials that it answered" in text
    )
    assert "every comparison with it, leaves out trials on which it abstained" in text
    groups = report.tables["accuracy_by_group"].set_index(["by", "condition", "level"])["estimate"]
    groups = groups.sort_index()
    assert groups["advice asked for", "good"].to_dict() == {"no": 0, "yes": 1}
    assert groups["adviser abstained", "shy"].to_dict() == {"no": 1, "yes": 1}


@pytest.mark.parametrize(
    ("adviser", "said"),
    [
        ("strong", "The advisers were strong and weak. The predictions of strong came from vit."),
        ("weak", "any factor. The predictions came from resnet."),
    ],
)
def test_the_adviser_of_people_alone_counts_for_no_team(tmp_path, adviser, said):
    trials = [("alone", "strong", 0, 1, 1), ("aided", adviser, 0, 0, 1), ("other", "weak", 0, 0, 1)]
    settings = {"conditions": [*CONDITIONS, {"name": "other", **TOP}]}
    known = {"strong": {"model": "vit"}, "weak": {"model": "resnet"}}
    columns, provenance = (
        "adviser true_label top1_label correct",
        {"model": "vit", "advisers": known},
    )
    text = bare(text_of(report_of(tmp_path, columns, trials, settings, provenance=provenance)))
    assert re.search(
        rf"adviser {adviser} alone \(in aided.*?\), by its top label, scored 100", text
    )
    assert said in text
    assert "alone | 100.0% | 0.0% | +100.0 | strong" in text


@pytest.mark.parametrize(
    ("solo", "said"), [(None, ["The bonus in solo was $0.25 for each right answer."]), ("0.50", [])]
)
def test_the_methods_give_each_bonus_only_where_it_was_paid(tmp_path, solo, said):
    phases = [PHASES[0], PHASES[1] | {"bonus_per_correct": solo}, PHASES[2]]
    settings = {"phases": phases, "conditions": CONDITIONS}
    text = text_of(report_of(tmp_path, "phase scored advice_shown correct", IN_PHASES, settings))
    assert "with advice, with a bonus of $1.00 for each right answer." in text
    assert re.findall(r"The bonus .*?answer\.", text) == said


def test_the_benchmark_says_that_it_counts_advice_that_was_not_asked_for(tmp_path):
    trials = [("aided", 0, 0, 1, 0, 1 - asked, asked, asked) for asked in (0, 0, 1, 1)]
    columns = "true_label top1_label first_label first_correct chosen_label advice_shown correct"
    settings = {"conditions": [{"name": "aided", "reveal": "request", **TOP}]}
    text = bare(text_of(report_of(tmp_path, columns, trials, settings)))
    assert "whether or not it was asked for" in text
    assert "People took the AI’s label, where the two differed | 50.0%" in text


@pytest.mark.parametrize("planned", ["brier", "weight_of_advice"])
def test_a_planned_outcome_is_drawn_once(tmp_path, planned):
    trials = [(name, 1, 1, "[0.6, 0.4]", "[0.3, 0.7]", 1) for name in ("aided", "other")]
    plan = {"contrasts": [{"name": "H1", "outcome": planned, "condition": "other"}]}
    settings = {"conditions": [{"name": name, **TOP} for name, *_ in trials], "analysis": plan}
    columns = "true_label top1_label first_probabilities probabilities correct"
    files = report_of(tmp_path, columns, trials, settings).files()
    for outcome in ("brier", "weight_of_advice"):
        name = f"planned_{outcome}.png" if outcome == planned else f"{outcome}.png"
        assert [file for file in files if outcome in file] == [name]


@pytest.mark.parametrize("sampling", ["random", "by_class"])
def test_a_question_on_each_trial_belongs_to_that_trial_s_condition(tmp_path, sampling):
    trials = pd.DataFrame(
        [(f"P{n}", trial, ["alone", "aided"][trial % 2], 1) for n in range(6) for trial in (1, 2)],
        columns=["participant", "trial", "condition", "correct"],
    )
    asked = {"name": "sure", "when": "trial", "questions": [{"name": "trust", "kind": "scale"}]}
    plan = {"contrasts": [{"name": "H1", "outcome": "sure", "condition": "aided"}]}
    settings = {"conditions": CONDITIONS, "questionnaires": [asked], "analysis": plan}
    answers = trials.assign(stimulus=range(12), true_label=0)
    write(tmp_path, answers, settings=settings | {"stimuli": {"sampling": sampling}})
    given = trials.assign(questionnaire="sure", question="trust", answer=[5, 2, 4, 3] * 3)
    given.to_csv(tmp_path / "questionnaires.csv")
    report = make_report(read(tmp_path), 0, quick=True)
    assert list(report.tables["questionnaire_scores"]["estimate"]) == [2.5, 4.5]
    assert report.tables["planned_contrasts"]["estimate"][0] == 2
