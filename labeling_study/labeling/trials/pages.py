"""The pages of a labeling study, in order."""

from labeling_study.labeling.design.displays import Condition, Predictions
from labeling_study.studies.design.settings import Question
from labeling_study.studies.flow.pages import ComprehensionPage, Page
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money


def pages_for(participant: Participant) -> list[Page]:
    materials = participant.study.materials
    design, bundle = materials.design, materials.bundle
    conditions = [design.condition(name) for name in participant.conditions]
    shared = {
        "trials": design.trials,
        "trial_count": design.trial_count,
        "labels": f"{len(bundle.tree):,}",
        "has_label_pictures": bool(bundle.manifest.label_pictures),
        "has_definitions": bool(bundle.tree.leaf(0).definition),
        "is_imagenet": bool(bundle.tree.leaf(0).synset),
        "has_tree": not bundle.tree.is_flat,
        "is_corrupted": design.trials.corrupted.total() and design.stimuli.degrades,
        "blocks": len(conditions),
        "block_length": design.trial_count // len(conditions),
    }
    pages = [Page("instructions", "Instructions", "labeling/instructions.html", shared)]
    for block, condition in enumerate(conditions, start=1):
        context = shared | {"part": block}
        if isinstance(condition, Predictions):
            context |= {"predictions": condition, "explanation": condition.explanation(bundle)}
        before, during = ("Practice", "Pictures") if len(conditions) == 1 else [f"Part {block}"] * 2
        pages += [
            Page(f"display-{block}", before, "labeling/display.html", context),
            Page(f"practice-{block}", before, "labeling/trial.html", context, has_form=False),
        ]
        if block == 1 and design.study.comprehension:
            questions = design.study.questions or _questions(participant.study, condition)
            template = "labeling/comprehension.html"
            pages.append(ComprehensionPage("comprehension", before, template, context, questions))
        pages += [
            Page(f"ready-{block}", during, "labeling/ready.html", context),
            Page(f"trials-{block}", during, "labeling/trial.html", context, has_form=False),
        ]
    return pages


def _questions(study: Study, condition: Condition) -> list[Question]:
    """Return the built-in questions on the search, the bonus and the predictions."""
    browse = "Press Search, and look through the labels"
    questions = [
        Question(
            text="What can you do if you can’t think of a label’s name?",
            options=["Submit a description in my own words", browse, "Skip the picture"],
            answer=browse,
        )
    ]
    if bonus := study.materials.design.trials.bonus_per_correct:
        amount = format_money(bonus, study)
        right = "Choosing exactly the correct label"
        questions.append(
            Question(
                text=f"What earns the bonus of {amount}?",
                options=["Answering quickly", "Choosing a similar label", right],
                answer=right,
            )
        )
    if isinstance(condition, Predictions):
        options = ["Any label, whether the AI shows it or not", "Only a label that the AI shows"]
        questions.append(
            Question(
                text="Which labels may you give as your final answer?",
                options=options,
                answer=options[condition.limit_answers],
            )
        )
    return questions
