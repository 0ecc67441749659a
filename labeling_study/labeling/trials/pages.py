"""The pages of a labeling study, in order."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from labeling_study.labeling.design.displays import Condition
from labeling_study.labeling.design.nouns import wording_for
from labeling_study.labeling.design.phases import PRACTICE, Phase
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Materials
from labeling_study.labeling.trials.dealing.shares import as_told
from labeling_study.labeling.trials.phase_pages import about_phases, phase_facts
from labeling_study.studies.design.settings import Question
from labeling_study.studies.flow.pages import ComprehensionPage, Page
from labeling_study.studies.language.active import naming, speaking
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money


def pages_for(participant: Participant) -> list[Page]:
    study, materials = participant.study, participant.study.materials
    design, facts = materials.design, _facts(materials)
    blocks, practice = design.blocks(participant.conditions), design.phase(PRACTICE)
    named = (design.condition(name).adviser_name for name in participant.conditions)
    shared = facts | {
        "adviser_name": next(filter(None, named), None),
        "blocks": len(blocks),
        "block_length": design.trial_count // len(blocks),
        "about_phases": partial(about_phases, study),
    }
    screen = f"labeling/answers/{design.trials.answer}.html"

    def context_of(names: list[str], phase: Phase) -> dict[str, Any]:
        """Return what a page knows of its conditions. It makes room for the longest display."""
        conditions = [design.condition(name, phase=phase) for name in names]
        context = shared | {"part": participant.conditions.index(names[0]) + 1}
        if aided := [condition for condition in conditions if condition.has_advice]:
            shown = max(aided, key=lambda c: (c.shows_labels, c.length, c.steps))
            context["predictions"] = shown if shown.shows_labels else None
            context["introduction"] = lambda: shown.told(as_told(materials), facts["is_shifted"])
            context |= {"adviser_name": shown.adviser_name} if len(names) == 1 else {}
        own = [design.condition(name).instructions for name in names]
        return context | {"conditions": conditions, "own_instructions": own}

    pages = [Page("instructions", _("Instructions"), "labeling/instructions.html", shared)]
    for block, names in enumerate(blocks, start=1):
        before = _("Practice") if practice.count else _("Instructions")
        during = _("[Item]s")
        if len(blocks) > 1:
            before = during = _("Part %(number)s") % {"number": block}
        for name in names:
            context = context_of([name], practice)
            context["mixed"] = len(names) if len(names) > 1 else None
            part = context["part"]
            if design.condition(name).instructions:
                template = "labeling/condition.html"
                pages.append(Page(f"instructions-{part}", before, template, context))
            pages.append(Page(f"display-{part}", before, "labeling/display.html", context))
        if practice.count:
            context = context_of(names, practice)
            pages.append(Page(f"practice-{block}", before, screen, context, has_form=False))
        if block == 1 and design.study.comprehension:
            # With several conditions at once, the questions are on what all of them share.
            phase = practice.model_copy(update={"advice": practice.advice and len(names) == 1})
            context, template = context_of(names, phase), "labeling/comprehension.html"
            with naming(context["adviser_name"]):
                questions = design.study.questions or [*_questions(study, context["conditions"][0])]
            pages.append(ComprehensionPage("comprehension", before, template, context, questions))
        for phase in design.all_phases:
            run, context = design.run(block, phase.name), context_of(names, phase)
            context |= phase_facts(study, phase)
            pages += [
                Page(f"ready-{run}", during, "labeling/ready.html", context),
                Page(f"trials-{run}", during, screen, context, has_form=False),
            ]
    return pages


def told(study: Study) -> dict[str, list[str]]:
    """Return the sentences with which each condition's advice is introduced to participants."""
    materials = study.materials
    about = as_told(materials), _is_shifted(materials.design)
    with speaking(study.language):
        return {c.name: c.told(*about) for c in materials.design.conditions}


def _is_shifted(design: StudyFile) -> bool:
    """Tell whether some trials' pictures are unlike those that the model was measured on."""
    has_mix = design.stimuli.sampling == "strata" and not design.phases
    return bool(design.stimuli.corruptions and (design.trials.corrupted.total() or not has_mix))


def own_reward(study: Study) -> str:
    """Return the sentence on the bonus, if there is one and it is not for a correct label."""
    design = study.materials.design
    bonus = design.told_trials.bonus_per_correct
    return design.answer_kind.reward(format_money(bonus, study)) if bonus else ""


def _facts(materials: Materials) -> dict[str, Any]:
    """Return what the pages' wording depends on."""
    design, bundle = materials.design, materials.bundle
    trials, stimuli = design.told_trials, design.stimuli
    is_shifted = _is_shifted(design)
    return {
        "trials": trials,
        "trial_count": design.trial_count,
        "label_count": len(bundle.tree),
        "how_to_answer": f"labeling/answers/{trials.answer}_help.html",
        "about_look": trials.exposure_ms and "labeling/parts/about_look.html",
        "look_seconds": trials.exposure_ms and trials.exposure_ms / 1000,
        "answer_kind": design.answer_kind,
        "has_bonus": any(design.bonuses),
        "own_task": partial(design.answer_kind.task, bundle),
        "own_reward": partial(own_reward, materials.study),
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
    if not design.answer_kind.chooses_label:
        return
    if bonus := design.told_trials.bonus_per_correct:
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
