"""The pages of a labeling study in order, and what they tell the participant."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling_study.labeling.design.displays.base import Condition, Json, quiz
from labeling_study.labeling.design.nouns import search_hint_for, task_for
from labeling_study.labeling.design.phases import PRACTICE, Phase
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.shares import as_told
from labeling_study.studies.design.consent_text import time_needed
from labeling_study.studies.design.settings import Question
from labeling_study.studies.flow.pages import ComprehensionPage, Page
from labeling_study.studies.language.active import naming, speaking
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.questionnaires.page import with_questionnaires
from labeling_study.studies.tasks import task_of


def pages_for(participant: Participant) -> list[Page]:
    study, design = participant.study, participant.study.materials.design
    blocks, practice = design.blocks(participant.conditions), design.phase(PRACTICE)
    named = (design.condition(name).adviser_name for name in participant.conditions)
    shared = _facts(study) | {"adviser_name": next(filter(None, named), None)}
    shared |= {"blocks": len(blocks), "block_length": design.trial_count // len(blocks)}
    screen = f"labeling/answers/{design.trials.answer}.html"

    def context_of(names: list[str], phase: Phase) -> Json:
        """Return what a page knows of its conditions. It makes room for the longest display."""
        conditions = [design.condition(name, phase=phase) for name in names]
        context = shared | {"part": participant.conditions.index(names[0]) + 1}
        if aided := [condition for condition in conditions if condition.has_advice]:
            shown = max(aided, key=lambda c: (c.shows_labels, c.length, c.steps))
            context["predictions"] = shown if shown.shows_labels else None
            context["introduction"] = partial(_introduction, study, shown)
            context |= {"adviser_name": shown.adviser_name} if len(names) == 1 else {}
        return context | {"own_instructions": [design.condition(n).instructions for n in names]}

    pages = [Page("instructions", _("Instructions"), "labeling/instructions.html", shared)]
    for block, names in enumerate(blocks, start=1):
        before, during = _("Practice") if practice.count else _("Instructions"), _("[Item]s")
        if len(blocks) > 1:
            before = during = _("Part %(number)s") % {"number": block}
        for name in names:
            context = context_of([name], practice) | {"mixed": len(names) > 1 and len(names)}
            part, template = context["part"], "labeling/condition.html"
            if design.condition(name).instructions:
                pages.append(Page(f"instructions-{part}", before, template, context))
            pages.append(Page(f"display-{part}", before, "labeling/display.html", context))
        if practice.count:
            context = context_of(names, practice)
            pages.append(Page(f"practice-{block}", before, screen, context, has_form=False))
        if block == 1 and design.study.comprehension:
            # With several conditions at once, the questions are on what all of them share.
            phase = practice.model_copy(update={"advice": practice.advice and len(names) == 1})
            context, template = context_of(names, phase), "labeling/comprehension.html"
            condition = design.condition(names[0], phase=phase)
            with naming(context["adviser_name"]):
                questions = design.study.questions or [*_questions(study, condition)]
            pages.append(ComprehensionPage("comprehension", before, template, context, questions))
        for number, phase in enumerate(design.all_phases, start=1):
            context = context_of(names, phase) | {
                "phase": phase,
                "phase_name": phase.name,
                "phase_number": number,
                "phase_length": phase.count // len(blocks),
                "phase_reward": partial(_reward, study, phase.bonus_per_correct),
            }
            run = design.run(block, phase.name)
            pages.append(Page(f"ready-{run}", during, "labeling/ready.html", context))
            pages.append(Page(f"trials-{run}", during, screen, context, has_form=False))
    return with_questionnaires(participant, pages)


def told(study: Study) -> dict[str, list[str]]:
    """Return the sentences with which each condition's advice is introduced to participants."""
    with speaking(study.language):
        return {c.name: _introduction(study, c) for c in study.materials.design.conditions}


def _introduction(study: Study, condition: Condition) -> list[str]:
    return condition.told(as_told(study.materials), _is_shifted(study.materials.design))


def _is_shifted(design: StudyFile) -> bool:
    """Tell whether some trials' pictures are unlike those that the model was measured on."""
    has_mix = design.stimuli.sampling == "strata" and not design.phases
    return bool(design.stimuli.corruptions and (design.trials.corrupted.total() or not has_mix))


def _reward(study: Study, bonus: Decimal | None) -> str:
    """Return the sentence on a bonus, if there is one and it is not for a correct label."""
    reward = str(study.materials.design.answer_kind.reward)
    return reward % {"bonus": format_money(bonus, study)} if bonus else ""


def _own_task(study: Study) -> str:
    """Return the sentence on what to do with an item, unless that is to choose any label."""
    among_options = _("For each, choose the best of the labels that it offers.")
    has_options = study.materials.design.stimuli.options
    return str(study.materials.design.answer_kind.task) or (among_options if has_options else "")


def overview(study: Study) -> str:
    """Return what the consent page says of the task and the pay. It is part of the protocol."""
    design, bundle = study.materials.design, study.materials.bundle
    count, bonus = design.trial_count, design.told_trials.bonus_per_correct
    sentences = [task_for(bundle.manifest.noun, count)]
    if own_task := _own_task(study):
        seen = ngettext(
            "You will see %(number)s [item].",
            "You will see %(number)s [item]s, one at a time.",
            count,
        )
        sentences = [seen % {"number": count}, own_task]
    reward = _reward(study, bonus)
    names_bonus = bonus or (design.study.show_zero_pay and len(design.bonuses) == 1)
    if not study.names_base_pay:
        pay = _("You earn %(bonus)s for each correct label.") if bonus and not reward else ""
    elif names_bonus and not reward:
        pay = _("You earn %(pay)s for finishing, and %(bonus)s more for each correct label.")
    else:
        pay = _("You earn %(pay)s for finishing.")
    pay %= {"pay": format_money(design.study.base_pay, study), "bonus": format_money(bonus, study)}
    sentences += [time_needed(task_of(study).minutes(study)), pay, reward, *_about_phases(study)]
    return " ".join(filter(None, sentences))


def _about_phases(study: Study) -> Iterator[str]:
    """Yield what the consent page and the instructions add if phases differ in their pay."""
    design = study.materials.design
    if unscored := sum(phase.count for phase in design.phases if not phase.scored):
        yield ngettext(
            "%(count)s of the [item]s is for training, and does not count.",
            "%(count)s of the [item]s are for training, and do not count.",
            unscored,
        ) % {"count": unscored}
    if len(design.bonuses) > 1:
        span = {"min": min(design.bonuses), "max": max(design.bonuses)}
        yield _(
            "The bonus for a fully correct answer is from %(min)s to %(max)s. You are told it "
            "before each phase."
        ) % {name: format_money(amount, study) for name, amount in span.items()}


def _facts(study: Study) -> Json:
    """Return what the wording of every page depends on."""
    design, bundle = study.materials.design, study.materials.bundle
    trials = design.told_trials
    return {
        "design": design,
        "trials": trials,
        "answer_kind": design.answer_kind,
        "bundle": bundle,
        "how_to_answer": f"labeling/answers/{trials.answer}_help.html",
        "about_look": trials.exposure_ms and "labeling/parts/about_look.html",
        "look_seconds": trials.exposure_ms and trials.exposure_ms / 1000,
        "has_bonus": any(design.bonuses),
        "own_task": partial(_own_task, study),
        "own_reward": partial(_reward, study, trials.bonus_per_correct),
        "about_phases": partial(_about_phases, study),
        "search_hint": partial(search_hint_for, bundle.manifest.noun),
        "has_label_pictures": bool(bundle.manifest.label_pictures),
        "has_definitions": bool(bundle.tree.leaf(0).definition),
        "is_imagenet": bool(bundle.tree.leaf(0).synset),
        "is_corrupted": _is_shifted(design) and design.stimuli.degrades,
    }


def _questions(study: Study, condition: Condition) -> Iterator[Question]:
    """Yield the built-in questions on the answer, the timing, the bonus and the predictions."""
    design = study.materials.design
    yield condition.question() or design.answer_kind.question()
    if design.trials.exposure_ms:
        options = [_("Once, for a set time"), _("As often as I like")]
        yield quiz(_("How often can you see each [item]?"), options, options[0])
    if design.trials.time_limit_seconds:
        text = _("What happens if the time runs out before you have chosen a label?")
        options = [_("I get more time"), _("It counts as a wrong answer")]
        yield quiz(text, options, options[1])
    if design.answer_kind.chooses_label and (bonus := design.told_trials.bonus_per_correct):
        text = _("What earns the bonus of %(amount)s?") % {"amount": format_money(bonus, study)}
        right = _("Choosing exactly the correct label")
        yield quiz(text, (_("Answering quickly"), _("Choosing a similar label"), right), right)
    if design.answer_kind.chooses_label and condition.shows_labels:
        text = _("Which labels may you give as your final answer?")
        free = _("Any label, whether the AI shows it or not")
        strict = _("Only a label that the AI shows")
        yield quiz(text, (free, strict), strict if condition.is_strict else free)
