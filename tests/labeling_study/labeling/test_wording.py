"""The pages before the trials describe the study that the person really gets."""

import re
from html import unescape
from types import SimpleNamespace

import pytest
from django.utils.html import strip_tags

from labeling_study.errors import StudyError
from labeling_study.labeling.design.displays import PredictionSet, TopK
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.tasks import task_of
from stimuli_pipeline.bundle import Adviser, SetKind
from tests.labeling_study.visitor import preview

ONLY = '[[conditions]]\nname = "a"\n'
BUTTONS = '[trials]\nanswer = "buttons"\n'


def words(study, *pages):
    visitor = preview(study, "a")
    html = "".join(visitor.client.get(visitor.go_to(page).url).text for page in pages)
    return " ".join(unescape(strip_tags(html)).split())


@pytest.mark.parametrize(
    ("display", "sentence"),
    [
        ('"set"', "model. The set is built to hold the correct label at least 95% of the time."),
        ('"set"\nalpha = 0.3', "at least 70% of the time"),
        ('"set"\ntell_accuracy = false', "from an AI model. The less sure"),
        ('"top_k"\nk = 2', "finds most likely. A percentage"),
    ],
)
def test_a_condition_is_told_what_is_true_of_its_display(
    load_design, few_bundle, display, sentence
):
    assert sentence in words(load_design(few_bundle, f"{ONLY}display = {display}"), "display-1")


def told(condition, bundle, alphas, coverage_for="all", match_top_k=None):
    """Return what is said of sets at these α, where top-1 is right 80.26% of the time."""
    settings = {"method": "lac", "coverage_for": coverage_for, "match_top_k": match_top_k}
    adviser = Adviser(
        identity=bundle.manifest.adviser().identity,
        set_kinds=[SetKind("lac", alpha, coverage_for) for alpha in alphas],
        top_k_accuracy=[0.8026, 0.9, 0.958],
    )
    fields = dict(bundle.manifest) | {
        "settings": bundle.manifest.settings.model_copy(update=settings),
        "advisers": {"main": adviser},
    }
    manifest = bundle.manifest.model_construct(**fields)
    return list(condition.introduction(SimpleNamespace(manifest=manifest), False))[1:]


def sets(**settings):
    return PredictionSet(name="a", display="set", **settings)


@pytest.mark.parametrize("coverage_for", ["all", "class"])
def test_matched_sets_are_told_what_top_k_is(few_bundle, coverage_for):
    held = few_bundle, [0.0783, 0.0125], coverage_for, 3
    (sentence,) = told(TopK(name="b", display="top_k", k=3, tell_accuracy=True), *held)
    assert "96% of the time" in sentence
    assert told(sets(), *held)[:-1] == [sentence]
    assert "at least 98.7% of the time" in told(sets(alpha=0.0125), *held)[0]


@pytest.mark.parametrize(
    ("is_random", "alphas", "coverage_for", "ending"),
    [
        (True, [0.1, 0.0083, 0.9918], "class", "80.2% of the time, and some at least 99.1% of the"),
        (True, [0.5, 0.9], "all", "label at least 80.2% of the time."),
        (True, [0.1, 0.05], "class", "least 95% of the time. This is so whichever label is the"),
        (False, [0.3], "class", "least 70% of the time. This is so whichever label is the"),
        (False, [0.1], "site", "least 90% of the time. This is so for each group of cases"),
    ],
)
def test_a_promise_is_true_of_the_sets_as_shown(
    few_bundle, is_random, alphas, coverage_for, ending
):
    said = " ".join(told(sets(random_alpha=is_random), few_bundle, alphas, coverage_for))
    assert ending in said
    assert ("This is so" in said) == ("This is so" in ending)


def test_without_base_pay_only_the_bonus_is_named(load_design, few_bundle):
    study = load_design(few_bundle, f'study.base_pay = 0\n{ONLY}display = "none"')
    assert task_of(study).overview(study).endswith(". You earn $0.25 for each correct label.")
    assert "Your pay You earn $0.25 for each label that" in words(study, "instructions")


def test_top_k_can_be_told_its_accuracy(load_design, text_bundle):
    study = load_design(text_bundle, f'{ONLY}display = "top_k"\nk = 1\ntell_accuracy = true')
    assert "In a test, what the AI showed held the correct label 75%" in words(study, "display-1")


def test_with_corruptions_the_promise_is_for_clear_photos(make_study):
    assert (
        "Beside each picture you will see a set of labels from an AI model. For ordinary, clear "
        "photos, the set is built to hold the correct label at least 95% of the time. The less "
        "sure the AI is, the larger the set."
    ) in words(make_study(f'{ONLY}display = "set"'), "display-1")


def test_an_unpaid_study_of_texts_speaks_of_no_picture_search_practice_or_money(
    load_design, text_bundle
):
    condition = f'{ONLY}display = "top_k"\nk = 1\nfirst_answer = true'
    config = f"study.base_pay = 0\n{BUTTONS}bonus_per_correct = 0\n{condition}"
    study = load_design(text_bundle, config)
    said = words(study, "instructions", "display-1", "comprehension", "ready-1", "trials-1")
    assert "You will see 12 texts" in said
    assert not re.findall(r"(?i)picture|photo|search\b(?! engines)|practi|earn\b|bonus|\$", said)
    visitor = preview(study, "a")
    assert "practice-1" not in [page.name for page in pages_of(visitor.record)]
    assert visitor.go_to("trials-1").api("trial").json()["earnings"] is None


def test_the_phases_are_explained_even_beside_a_researcher_s_instructions(load_design, few_bundle):
    phases = "exposure_ms = 1500\ntime_limit_seconds = 1\nfeedback = true\npractice = 3"
    config = f'study.instructions = "Ours."\n{BUTTONS}{phases}\n{ONLY}display = "none"'
    said = words(load_design(few_bundle, config), "instructions", "display-1")
    for sentence in (
        "The picture is shown once, for 1.5 seconds",
        "You have 1 second for each answer",
        "After each picture you are told the correct label",
        "Next come 3 practice pictures",
    ):
        assert sentence in said


@pytest.mark.parametrize(
    ("source", "config", "cause"),
    [
        ("bundle", BUTTONS, "up to 36 labels"),
        ("text_bundle", f'{ONLY}display = "set"', "hold no sets"),
        ("few_bundle", f'{ONLY}display = "set"\nnote = true', "no item has a note"),
        ("few_bundle", f'{ONLY}display = "set"\ncoverage_for = "class"', "other_coverage_for"),
        ("few_bundle", f'{ONLY}display = "set"\nalpha = 0.1\nrandom_alpha = true', "both set"),
        (
            "few_bundle",
            f'{ONLY}display = "set"\nother_button = true\nlimit_answers = true',
            "needs buttons",
        ),
        ("few_bundle", f'{BUTTONS}{ONLY}display = "set"\nother_button = true', "limit_answers"),
    ],
)
def test_a_condition_that_can_t_be_shown_is_refused(load_design, request, source, config, cause):
    with pytest.raises(StudyError, match=cause):
        load_design(request.getfixturevalue(source), config)


def test_an_accuracy_that_the_bundle_lacks_can_t_be_told(load_design, few_bundle, monkeypatch):
    study = load_design(few_bundle, f'{ONLY}display = "top_k"\nk = 2\ntell_accuracy = true')
    bundle = study.materials.bundle
    older = bundle.manifest.adviser().model_copy(update={"top_k_accuracy": []})
    monkeypatch.setitem(bundle.manifest.advisers, "main", older)
    with pytest.raises(ValueError, match="top-2 accuracy was not measured"):
        study.materials.design.conditions[0].check(bundle)
