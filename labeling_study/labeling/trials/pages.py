"""The pages of a labeling study, in order."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from labeling_study.labeling.design.displays import Condition
from labeling_study.labeling.design.nouns import wording_for
from labeling_study.labeling.models import Materials
from labeling_study.studies.design.settings import Question
from labeling_study.studies.flow.pages import ComprehensionPage, Page
from labeling_study.studies.language.active import speaking
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money


def pages_for(participant: Participant) -> list[Page]:
    materials = participant.study.materials
    design, blocks = materials.design, len(participant.conditions)
    facts = _facts(materials)
    shared = facts | {"blocks": blocks, "block_length": design.trial_count // blocks}
    screen = f"labeling/answers/{design.trials.answer}.html"
    pages = [Page("instructions", _("Instructions"), "labeling/instructions.html", shared)]
    for block, condition in enumerate(map(design.condition, participant.conditions), start=1):
        context = shared | {"part": block}
        if condition.shows_labels:
            introduction = partial(condition.introduction, materials.bundle, facts["is_shifted"])
            context |= {"predictions": condition, "introduction": introduction}
        before = _("Practice") if design.trials.practice else _("Instructions")
        during = _("[Item]s")
        if blocks > 1:
            before = during = _("Part %(number)s") % {"number": block}
        pages.append(Page(f"display-{block}", before, "labeling/display.html", context))
        if design.trials.practice:
            pages.append(Page(f"practice-{block}", before, screen, context, has_form=False))
        if block == 1 and design.study.comprehension:
            questions = design.study.questions or list(_questions(participant.study, condition))
            template = "labeling/comprehension.html"
            pages.append(ComprehensionPage("comprehension", before, template, context, questions))
        pages += [
            Page(f"ready-{block}", during, "labeling/ready.html", context),
            Page(f"trials-{block}", during, screen, context, has_form=False),
        ]
    return pages


def told(study: Study) -> dict[str, list[str]]:
    """Return the sentences with which each condition's advice is introduced to participants."""
    materials = study.materials
    about = materials.bundle, _facts(materials)["is_shifted"]
    with speaking(study.language):
        return {c.name: [*c.introduction(*about)] for c in materials.design.conditions}


def _facts(materials: Materials) -> dict[str, Any]:
    """Return what the pages' wording depends on."""
    design, bundle = materials.design, materials.bundle
    trials, stimuli = design.trials, design.stimuli
    is_shifted = bool(stimuli.corruptions) and (
        stimuli.sampling != "strata" or trials.corrupted.total() > 0
    )
    return {
        "trials": trials,
        "trial_count": design.trial_count,
        "label_count": len(bundle.tree),
        "how_to_answer": f"labeling/answers/{trials.answer}_help.html",
        "about_look": trials.exposure_ms and "labeling/parts/about_look.html",
        "look_seconds": trials.exposure_ms and trials.exposure_ms / 1000,
        "answer_kind": design.answer_kind,
        "noun": bundle.manifest.noun,
        "search_hint": _(wording_for(bundle.manifest.noun).search_hint),
        "block_kinds": materials.block_kinds,
        "has_label_pictures": bool(bundle.manifest.label_pictures),
        "has_definitions": bool(bundle.tree.leaf(0).definition),
        "is_imagenet": bool(bundle.tree.leaf(0).synset)
        and not design.answer_kind.lists_every_label,
        "has_tree": not bundle.tree.is_flat,
        "is_shifted": is_shifted,
        "is_corrupted": is_shifted and stimuli.degrades,
    }


def _questions(study: Study, condition: Condition) -> Iterator[Question]:
    """Yield the built-in questions on the answer, the timing, the bonus and the predictions."""
    design = study.materials.design
    yield condition.question() or design.answer_kind.question()
    if design.trials.exposure_ms:
        once = _("Once, for a set time")
        yield Question(
            text=_("How often can you see each [item]?"),
            options=[once, _("As often as I like")],
            answer=once,
        )
    if design.trials.time_limit_seconds:
        wrong = _("It counts as a wrong answer")
        yield Question(
            text=_("What happens if the time runs out before you have chosen a label?"),
            options=[_("I get more time"), wrong],
            answer=wrong,
        )
    if bonus := design.trials.bonus_per_correct:
        right = _("Choosing exactly the correct label")
        yield Question(
            text=_("What earns the bonus of %(amount)s?") % {"amount": format_money(bonus, study)},
            options=[_("Answering quickly"), _("Choosing a similar label"), right],
            answer=right,
        )
    if condition.shows_labels:
        options = [
            _("Any label, whether the AI shows it or not"),
            _("Only a label that the AI shows"),
        ]
        yield Question(
            text=_("Which labels may you give as your final answer?"),
            options=options,
            answer=options[condition.is_strict],
        )
