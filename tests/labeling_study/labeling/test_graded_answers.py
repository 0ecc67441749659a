"""Accepting or rejecting a label, giving probabilities, and choosing among an item's options."""

import json
from decimal import Decimal

import pytest

from labeling_study.errors import StudyError
from labeling_study.labeling.design.answering import ANSWERS, Judged
from labeling_study.labeling.design.displays import TopK
from labeling_study.studies.simulation.participants import simulate
from tests.bundles import make_advisers_bundle
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.visitor import Visitor, preview

TOP1 = 'display = "top_k"\nk = 1\n'


@pytest.fixture(scope="module")
def with_options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options") / "bundle"
    return make_advisers_bundle(folder, item=("fields",), classes=8, options=3, count=12)


def config(answer, condition=TOP1, trials=""):
    trials += f'\nanswer = "{answer}"' * bool(answer) + "\npractice = 0\ncount = 4"
    return f'questionnaires = []\n[trials]\n{trials}\n[[conditions]]\nname = "a"\n{condition}'


def give(visitor, value, label=None):
    return visitor.api("answers", visitor.answer_for(label) | {"value": value})


def shares(visitor, on_truth, on_another):
    another = next(label for label in visitor.due["options"] if label != visitor.truth())
    given = {visitor.truth(): on_truth, another: on_another}
    return [given.get(label, 0) for label in range(8)]


def test_the_right_call_on_a_label_is_paid(load_design, with_options, export):
    study = load_design(with_options, config("verify", TOP1 + 'adviser = "weak"'))
    visitor, expected = preview(study, "a").go_to("trials-1"), []
    assert [give(visitor, *bad).status_code for bad in [(1,), (None,), (None, 0)]] == [400] * 3
    for accepts in (True, False, False, True):
        (label,) = visitor.due["display"]["labels"]
        is_right = accepts == (label == visitor.truth())
        expected.append([str(int(accepts)), str(label) if accepts else "", str(int(is_right)), "0"])
        give(visitor, accepts)
    names = "accepted", "chosen_label", "correct", "timed_out"
    assert [[row[name] for name in names] for row in export(study)["responses"]] == expected
    assert visitor.record.bonus == Decimal("0.25") * sum(int(row[2]) for row in expected)


@pytest.mark.parametrize(
    ("answer", "condition", "reason"),
    [
        ("verify", 'display = "none"', "no label"),
        ("verify", 'display = "given"\nadviser = "expert"', "no label"),
        ("verify", 'display = "given"\nadviser = "panel"', "several"),
        ("verify", 'display = "top_k"\nk = 2', "several"),
        ("verify", 'display = "set"', "several"),
        ("verify", TOP1 + "first_answer = true", "before its advice"),
        ("verify", TOP1 + 'reveal = "request"', "on request"),
        ("probabilities", TOP1 + "limit_answers = true", "limit_answers"),
        ("probabilities", 'display = "dialogue"', "dialogue"),
    ],
)
def test_what_does_not_go_together_is_refused(load_design, with_options, answer, condition, reason):
    with pytest.raises(StudyError, match=reason):
        load_design(with_options, config(answer, condition))


def test_verify_is_refused_with_a_phase_that_has_no_advice(load_design, with_options):
    phase = '[[phases]]\nname = "alone"\ncount = 2\nadvice = false'
    with pytest.raises(StudyError, match='"alone" has no advice'):
        load_design(with_options, config("verify", TOP1 + phase).replace("count = 4", ""))


def test_probabilities_of_too_many_labels_are_refused(load_design, few_bundle):
    with pytest.raises(StudyError, match="up to 6 labels"):
        load_design(few_bundle, config("probabilities"))


def test_the_last_probabilities_earn_one_minus_the_brier_score(load_design, with_options, export):
    settings = config("probabilities", TOP1 + "first_answer = true", "bonus_per_correct = 0.10")
    study = load_design(with_options, settings)
    visitor, sent = preview(study, "a").go_to("trials-1"), []
    for on_truth, on_another in [(0.5, 0.5), (0.5, 0.5), (0, 1), (0.8, 0.2)]:
        sent.append([shares(visitor, 1, 0), shares(visitor, on_truth, on_another)])
        assert [give(visitor, value).status_code for value in sent[-1]] == [200, 200]
    # 7.5 + 7.5 + 0 + 9.6 cents. Rounding each trial would give 26.
    assert visitor.record.bonus == Decimal("0.25")
    rows = export(study)["responses"]
    assert [[json.loads(r[f"{s}probabilities"]) for s in ("first_", "")] for r in rows] == sent
    assert [row["correct"] for row in rows[2:]] == ["0", "1"]
    for row, (_, value) in zip(rows, sent, strict=True):
        assert value[int(row["chosen_label"])] == max(value)


def test_only_probabilities_over_the_options_are_taken(load_design, with_options):
    visitor = preview(load_design(with_options, config("probabilities")), "a").go_to("trials-1")
    outside = next(label for label in range(8) if label not in visitor.due["options"])
    wrong = [shares(visitor, *pair) for pair in [(0.5, 0.4), (1.5, -0.5), (True, 0), ("1", 0)]]
    wrong += [[int(label == outside) for label in range(8)], [0.5, 0.5], {"0": 1}, None]
    assert [give(visitor, value).status_code for value in wrong] == [400] * 8


def test_options_have_buttons_in_the_classes_order_and_limit_the_answer(load_design, with_options):
    study = load_design(with_options, config(""))
    visitor = preview(study, "a").go_to("trials-1")
    options = visitor.due["options"]
    assert study.materials.design.trials.answer == "buttons"
    assert options == sorted((visitor.truth() + step) % 8 for step in range(3))
    assert visitor.answer((visitor.truth() + 3) % 8).status_code == 400
    assert visitor.answer(options[0]).status_code == 200


@pytest.mark.parametrize(
    ("answer", "condition"),
    [("verify", TOP1), ("probabilities", TOP1), ("buttons", 'display = "dialogue"')],
)
def test_simulated_people_keep_to_the_options_and_pass_attention_checks(
    load_design, with_options, export, answer, condition
):
    study = load_design(with_options, config(answer, condition, "attention_checks = 1"))
    list(simulate(study, 2))
    files = export(study)
    assert len(files["responses"]) == 8
    assert not any("attention" in row["flags"] for row in files["participants"])
    for row in files["responses"]:
        labels = [*json.loads(row["shown_labels"]), int(row["chosen_label"] or row["true_label"])]
        assert all((label - int(row["true_label"])) % 8 < 3 for label in labels)


@pytest.mark.parametrize(
    ("answer", "promise"), [("verify", "reject a wrong one"), ("probabilities", "up to $0.25")]
)
def test_no_page_promises_a_bonus_for_a_correct_label(load_design, with_options, answer, promise):
    study = load_design(with_options, config(answer))
    visitor = preview(study, "a")
    pages = [Visitor(study).client.get(visitor.link).text]
    for page in ("instructions", "comprehension"):
        pages.append(visitor.go_to(page).client.get(visitor.url).text)
    assert all(promise in page for page in pages)
    assert not any(w in str(pages) for w in ("exactly", "each correct label", "choose any label"))


def test_the_console_offers_both_and_refuses_in_its_words(load_design, with_options, researcher):
    study = load_design(with_options, config("buttons", TOP1 + "limit_answers = true"))
    tab = Tab(researcher, study)
    for answer in ("verify", "probabilities"):
        assert f'<option value="{answer}"' in tab.text
        assert not tab.save(trials__answer=answer)
        assert 'The condition "a" has “Accept only a label that is shown”' in tab.text
    del tab.fields["conditions.0.limit_answers"]
    assert tab.save(trials__answer="verify")


def test_one_call_throughout_is_flagged_but_right_calls_on_a_good_adviser_are_not(
    load_design, with_options, export
):
    text = config("verify").replace("count = 4", "count = 12")
    study = load_design(with_options, text + "[quality]\nmost_same_answer = 0.7")
    for accepts in (lambda _: True, lambda _: False, lambda is_right: is_right):
        visitor = preview(study, "a").go_to("trials-1")
        while due := visitor.due:
            give(visitor, accepts(due["display"]["labels"] == [visitor.truth()]))
    files = export(study)
    assert [row["accepted"] for row in files["responses"][-12:]].count("1") > 0.7 * 12
    assert [person["flags"] for person in files["participants"]] == ["same_answer"] * 2 + [""]


def test_a_slip_on_a_good_adviser_s_only_wrong_label_is_not_one_call_throughout():
    calls = [(True, True)] * 16 + [(False, False)] * 3 + [(True, False)]
    answers = [Judged(None, correct, Decimal(0), accepted) for accepted, correct in calls]
    assert ANSWERS["verify"].sameness(answers) == 0.25


def test_a_slider_that_stays_in_the_middle_gives_one_answer_whichever_label_is_drawn():
    def sameness(*values):
        answers = [Judged(n % 2, True, Decimal(0), value) for n, value in enumerate(values)]
        return ANSWERS["probabilities"].sameness(answers)

    assert sameness(*[[0.5, 0.5]] * 4) == 1
    assert sameness(*[[1, 0], [0, 1]] * 2) == 0.5


def test_top_k_can_t_promise_more_labels_than_an_item_has_options(tmp_path):
    bundle = make_advisers_bundle(tmp_path / "bundle", classes=6, options=3)
    TopK(name="three", display="top_k", k=3).check(bundle)
    with pytest.raises(ValueError, match="k is 4, but there are only 3 labels"):
        TopK(name="four", display="top_k", k=4).check(bundle)
