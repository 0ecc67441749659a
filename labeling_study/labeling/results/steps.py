"""A participant's trials, for the researcher to step through."""

import json
from collections.abc import Iterator
from textwrap import shorten

from django.urls import reverse

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.dialogues import replies
from labeling_study.studies.models import Participant
from labeling_study.studies.tasks import Step
from wordnet_tree import LabelTree

TITLES = {"practice": "Practice", "attention": "Attention check"}


def steps_of(participant: Participant) -> list[Step]:
    steps = []
    for trial in participant.trials.order_by("position").prefetch_related("answers"):
        if trial.shown_at or trial.step > 1:
            title = TITLES.get(trial.kind, f"Trial {trial.number}")
            address = [participant.study.slug, trial.candidate]
            has_picture = trial.stimulus and trial.stimulus.picture
            picture = reverse("candidate_picture", args=address) if has_picture else None
            steps.append(Step(title, trial.page, trial.number, dict(_facts(trial)), picture))
    return steps


def _facts(trial: Trial) -> Iterator[tuple[str, object]]:
    tree, candidate, ai_sets = trial.bundle.tree, trial.stimulus, replies(trial)
    if trial.design.phases:
        yield "Phase", trial.phase
    yield "True label", tree.leaf(trial.true_label).name
    answers = sorted(trial.answers.all(), key=lambda answer: answer.step)
    for answer in answers:
        after = f"after {answer.response_ms / 1000:.1f} s"
        if ai_sets and answer.step < trial.steps:
            proposal = _names(tree, trial.dialogue.human_sets[answer.step - 1])
            reply = _names(tree, ai_sets[answer.step - 1])
            yield f"Round {answer.step}", f"Proposed: {proposal}, {after}\nAI: {reply}"
            continue
        verdict = "right" if answer.correct else "wrong"
        name = "none" if answer.label is None else tree.leaf(answer.label).name
        name += "" if answer.value is None else f", {json.dumps(answer.value)}"
        sure = f", confidence {answer.confidence}" if answer.confidence else ""
        title = "Answer" if answer.step == trial.steps else "First answer"
        yield title, f"{name} ({verdict}), by {answer.found_by}, {after}{sure}"
    if candidate:
        yield "Stimulus", ", ".join([candidate.source, *candidate.factors.values()])
        if candidate.text:
            yield "Text", candidate.text
        if answers and not ai_sets:
            yield f"Shown in {trial.condition}", _names(tree, answers[-1].shown.get("labels") or [])


def _names(tree: LabelTree, labels: list[int]) -> str:
    return shorten(", ".join(tree.leaf(label).name for label in labels), 300) or "nothing"
