"""The summary, and the sections on what else was collected, on cases worked out on paper."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from study_analysis.errors import AnalysisError
from study_analysis.labeling import rational
from study_analysis.labeling.sections.groups import report_groups
from study_analysis.labeling.sections.reliance import report_reliance
from study_analysis.reporting import report
from tests.study_analysis.reading import bare, quick, read, section
from tests.study_analysis.simulated import write

CONDITIONS = [{"name": "alone", "display": "none"}, {"name": "aided", "display": "top_k", "k": 1}]
SETTINGS = {"stimuli": {"sampling": "random"}, "conditions": CONDITIONS}
pytestmark = pytest.mark.usefixtures("undrawn")


def study(folder, settings=SETTINGS, without=()):
    """Ten people in each condition see 20 stimuli, of which the first ten are cats on an arm.

    The AI is right on all but every fourth stimulus. Alone, people are right on 8 cats and 2 dogs,
    and take 8 s. Aided, they are right on 10 cats and 9 dogs, and take 2 s.
    """
    person, stimulus = np.indices((20, 20)).reshape(2, -1)
    is_aided, truth = person >= 10, stimulus // 10
    correct = (person + stimulus) % 10 < np.where(is_aided, 10 - truth, 8 - 6 * truth)
    top = np.where(stimulus % 4, truth, 1 - truth)
    columns = {
        "participant": [f"P{n}" for n in person],
        "condition": np.where(is_aided, "aided", "alone"),
        "stimulus": stimulus,
        "site": np.where(truth, "leg", "arm"),
        "true_label": truth,
        "chosen_label": np.where(correct, truth, 1 - truth),
        "top1_label": top,
        "display_had_truth": np.where(is_aided, top == truth, np.nan),
        "correct": correct,
        "set_size": 1 + 4 * truth,
        "confidence": 2 + 2 * correct + person % 2,
        "response_ms": np.where(is_aided, 1000, 4000) * np.where(person % 2, 4, 1),
    }
    answers = pd.DataFrame(columns).drop(columns=list(without))
    factors, classes = {"site": ["arm", "leg"]}, ["cat", "dog"]
    return read(write(folder, answers, settings=settings, factors=factors, classes=classes))


@pytest.mark.parametrize("without", [[], ["top1_label"]], ids=["today's", "version 0.1"])
def test_the_summary_has_people_alone_the_ai_alone_and_the_two_together(tmp_path, without):
    text = bare(quick(study(tmp_path, without=without)))
    for sentence in (
        "Accuracy was 50.0% in alone and 95.0% in aided.",
        "the difference from alone was +45.0 in aided.",
        "in the condition alone, scored 50.0%. The AI alone, by its top label, scored 75.0%.",
        "that is +20.0 in aided.",
        # Twenty stimuli are too few to be sure of 20 points.
        "do not show that the two together beat both",
    ):
        assert sentence in text
    assert "no random sample" not in text


def test_time_is_a_geometric_mean_and_is_compared_by_a_ratio(tmp_path):
    text = bare(quick(study(tmp_path)))
    assert "alone | 8.00\n" in text
    assert "aided ÷ alone | 0.25" in text


def test_confidence_is_set_against_accuracy(tmp_path):
    text = bare(quick(study(tmp_path)))
    assert "alone | 3.50 | 4.50 | 2.50\n" in text
    assert "2 | 0% | 0%\n3 | 0% | 0%\n4 | 100% | 100%" in text


def test_groups_have_their_accuracy_their_gap_and_a_confusion_matrix(tmp_path):
    report_groups(made := report.Report("", ""), export := study(tmp_path))
    text = bare(section(report_groups, export))
    for row in ("leg | 20% | 90%", "4–6 | 20% | 90%", "cat | 80% | 100%"):
        assert row in text
    assert "site | aided | arm | leg | +10.0 | −50.0" in text
    assert "True | Cat | Dog\ncat | 80% | 20%\ndog | 80% | 20%" in text
    assert b"alone,dog,cat,80\r\n" in made.files()["confusion.csv"]
    assert "confusion.png" in made.files()


def test_a_gap_is_compared_with_the_unaided_condition_s_own_gap(tmp_path):
    # Other classes are extreme in each condition: the gaps are 80 − 40 and 90 − 40.
    right = {"baseline": [8, 4, 6], "aided": [6, 9, 4]}
    rows = [
        (f"{name}{person}", name, label, int(person < count))
        for name, counts in right.items()
        for label, count in enumerate(counts)
        for person in range(10)
    ]
    answers = pd.DataFrame(rows, columns=["participant", "condition", "true_label", "correct"])
    text = bare(section(report_groups, read(write(tmp_path, answers))))
    assert "class | aided | 1 | 2 | +50.0 | +10.0" in text


def test_two_gaps_differ_by_at_most_100_points_however_small_the_pilot(tmp_path):
    rows = [
        (f"{name}{person}", name, label, (person + label) % 2)
        for name, person, label in product(["baseline", "aided"], range(5), range(4))
    ]
    answers = pd.DataFrame(rows, columns=["participant", "condition", "true_label", "correct"])
    text = section(report_groups, read(write(tmp_path, answers)))
    assert "| +20.0 [−100.0, +100.0] | +0.0 [−100.0, +100.0]" in text


def test_following_advice_stands_beside_agreeing_with_it_unseen(tmp_path):
    answers = study(tmp_path).responses.reset_index().rename(columns={"factor site": "site"})
    followed = (answers["chosen_label"] == answers["top1_label"]).astype(int)
    answers["chosen_from_display"] = followed.where(answers["condition"] == "aided")
    text = bare(section(report_reliance, read(write(tmp_path, answers)), 0))
    # The AI is right on 7 cats and 8 dogs, and wrong on 3 cats and 2 dogs.
    assert "aided | seen | 94.7% | 4.0% |" in text
    assert "aided | unseen in alone | 48.0% | 44.0% |" in text


def test_with_two_classes_no_shortfall_is_put_down_to_a_third_label(tmp_path):
    # Label 0 is true. The first answer, the AI's and the final one: one agreed, and then switched.
    trials = [(0, 0, 1), (1, 0, 0), (0, 1, 0), (1, 0, 1)]
    answers = pd.DataFrame(
        [(f"P{n}", "aided", 0, *trial) for n in range(10) for trial in trials],
        columns=["participant", "condition", "true_label", "first_label", "top1_label", "final"],
    )
    answers = answers.assign(
        chosen_label=answers["final"],
        correct=answers["final"] == 0,
        first_correct=answers["first_label"] == 0,
    )
    text = bare(section(report_reliance, read(write(tmp_path, answers)), 0))
    assert "leaving a label that both had given | +25.0" in text
    assert "third label" not in text


def test_a_benchmark_below_the_ai_alone_is_explained(tmp_path):
    rng, truth = np.random.default_rng(1), np.zeros(200, int)
    top = rng.integers(2, size=200)
    answers = pd.DataFrame({"true_label": truth, "top1_label": top, "first_label": 1 - top})
    answers[["true_label", "top1_label", "first_label"]] ^= rng.integers(2, size=(200, 1))
    answers = answers.assign(participant=np.arange(200) // 10, condition="aided", first_correct=top)
    answers = answers.assign(chosen_label=answers["first_label"], correct=top)
    text = section(report_reliance, read(write(tmp_path, answers)), 0)
    assert "In aided, the benchmark is below the AI alone or the first answer." in text


def questionnaire(folder, first="1"):
    """Two items with variances of 2.5 and 2.5, whose sum has one of 9: α is 2 × (1 − 5/9)."""
    questions = [
        {"name": "good", "kind": "scale", "points": 7},
        {"name": "bad", "kind": "scale", "points": 7, "reversed": True},
        {"name": "job", "kind": "choice", "text": "Job?", "options": ["Nurse", "None"]},
        {"name": "why", "kind": "text"},
    ]
    export = study(
        folder, SETTINGS | {"questionnaires": [{"name": "trust", "questions": questions}]}
    )
    given = {"good": [first, *"2345"], "bad": "67453", "job": ["None"] * 5, "why": ["secret"] * 5}
    rows = [f"P1{n},trust,{q},{a}" for q, answers in given.items() for n, a in enumerate(answers)]
    heading = "participant,questionnaire,question,answer"
    (folder / "questionnaires.csv").write_text("\n".join([heading, *rows]))
    return quick(export)


def test_a_questionnaire_is_scored_with_its_reversed_items_turned_round(tmp_path):
    text = bare(questionnaire(tmp_path))
    for words in ("Cronbach’s α is 0.89.", "aided | 3.00 | 5", "None | 5"):
        assert words in text
    assert "secret" not in text


def test_an_answer_off_its_scale_is_refused_with_its_line(tmp_path):
    with pytest.raises(AnalysisError, match=r'line 2: answer is "8". It must be .* from 1 to 7'):
        questionnaire(tmp_path, first="8")


def test_the_rational_benchmark_on_a_case_worked_out_on_paper(tmp_path):
    # Label 0 is true. Each person has these ten trials: first confidence, first, AI's and final.
    agreed = [(3, 0, 0, 0)] * 2
    unsure = [(1, 1, 0, 1)] * 3 + [(1, 0, 1, 2)]
    sure = [(5, 1, 0, 1), (5, 0, 1, 0), (5, 0, 1, 1), (5, 0, 1, 1)]
    answers = pd.DataFrame(
        [(f"P{n}", "aided", *trial) for n in range(10) for trial in agreed + unsure + sure],
        columns=["participant", "condition", "first_confidence", "first", "top1", "chosen"],
    )
    # They have them again with labels 0 and 1 swapped, so that a label does not tell the truth.
    answers, turn = pd.concat([answers] * 2, ignore_index=True), np.repeat([0, 1], 100)
    for name in ("first", "top1", "chosen"):
        answers[f"{name}_label"] = np.where(answers[name] == 2, 2, answers[name] ^ turn)
    answers = answers.assign(
        true_label=turn, correct=answers["chosen"] == 0, first_correct=answers["first"] == 0
    )
    text = bare(section(report_reliance, read(write(tmp_path, answers)), 0))
    # The benchmark takes the AI's label when unsure, and is right on 2 + 3 + 3 trials. People took
    # it twice. Taken twice when unsure, it would gain 2 × (3/4 − 1/4) on the 6 first answers. They
    # lost 2 by it, and 1 by a third label.
    for row in (
        "First answer | 60.0%\nAI alone | 60.0%\nFinal answer | 30.0%\nRational benchmark | 80.0%",
        "Shortfall | +50.0",
        "too much or too little | +10.0",
        "at the wrong times | +30.0",
        "a third label, or no answer | +10.0",
        "differed | 25.0%",
        "differed | 50.0%",
    ):
        assert row in text


def test_the_benchmark_cannot_learn_a_stimulus_s_truth_from_other_people_s_trials():
    stimulus = np.tile(np.arange(200), 10)
    ai_correct = np.random.default_rng(0).integers(2, size=200)[stimulus]
    answers = pd.DataFrame({"stimulus": stimulus, "ai_correct": ai_correct})
    answers = answers.assign(first_correct=1 - ai_correct, first_label=0, top1_label=1)
    seen = answers[["stimulus"]].astype(str)
    relied = rational.reliance(answers.assign(chosen_label=0), seen, 0)["rational"]
    assert np.mean(relied == ai_correct) < 0.6


def test_the_methods_name_the_items_options_and_each_set_s_method_and_alpha(tmp_path):
    fair = {"name": "aided", "display": "set", "coverage_for": "site", "limit_answers": True}
    settings = {
        "stimuli": {"sampling": "all", "method": "lac", "alpha": 0.1, "options": "choices"},
        "study": {"base_pay": 0},
        "trials": {"bonus_per_correct": 0, "exposure_ms": 500},
        "conditions": [CONDITIONS[0], fair],
    }
    text = quick(study(tmp_path, settings))
    assert "Each item had its own options to choose from" in text
    assert (
        "In aided, people saw a conformal prediction set (LAC; α = 0.1; a threshold for each level "
        "of site; never empty). They could choose no other label. The sets held the true label in "
        "75.0% of trials. People were not told the coverage that the sets were built to have. "
        "Each participant had 20 scored trials. Each item was shown for 500 ms. There was no pay."
    ) in text
