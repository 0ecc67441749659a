"""Lay out a new participant's trials: for each condition, a practice and then a block."""

from collections import Counter

from django.db.models import Count, QuerySet

from labeling_study.labeling.dealing import deal
from labeling_study.labeling.displays import Predictions
from labeling_study.labeling.models import Stimulus, Trial
from labeling_study.studies.models import Participant
from wordnet_tree import LabelTree


def schedule_trials(participant: Participant, peers: QuerySet[Participant]) -> None:
    materials = participant.study.materials
    design, bundle = materials.design, materials.bundle
    stimuli = {row.candidate: row for row in participant.study.stimuli.order_by("pk")}
    practice = next(row for row in stimuli.values() if row.practice)
    dealt = (
        Trial.objects.filter(participant__in=peers, condition__in=participant.conditions)
        .values_list("condition", "stimulus__candidate")
        .annotate(Count("pk"))
    )
    blocks = deal(
        [bundle.candidates[name] for name, row in stimuli.items() if not row.practice],
        participant.conditions,
        design.trials,
        Counter({(condition, name): count for condition, name, count in dealt}),
        participant.draws("trials"),
    )
    checks = design.trials.attention_checks
    checks_after = Counter(
        -(-design.trials.count * k // (checks + 1)) for k in range(1, checks + 1)
    )
    trials: list[Trial] = []

    def add(kind: str, block: int, stimulus: Stimulus | None, number: int | None = None) -> None:
        condition = design.condition(participant.conditions[block - 1])
        answers_twice = isinstance(condition, Predictions) and condition.first_answer
        trials.append(
            Trial(
                participant=participant,
                position=len(trials) + 1,
                kind=kind,
                block=block,
                number=number,
                condition=condition.name,
                stimulus=stimulus,
                true_label=bundle.candidates[stimulus.candidate].true_label
                if stimulus
                else _label_to_ask_for(participant, bundle.tree, len(trials)),
                steps=2 if stimulus and answers_twice else 1,
            )
        )

    number = 0
    for block, candidates in enumerate(blocks.values(), start=1):
        add(Trial.Kind.PRACTICE, block, practice)
        for candidate in candidates:
            number += 1
            add(Trial.Kind.SCORED, block, stimuli[candidate.id], number)
            for _ in range(checks_after[number]):
                add(Trial.Kind.ATTENTION, block, None)
    Trial.objects.bulk_create(trials)


def _label_to_ask_for(participant: Participant, tree: LabelTree, place: int) -> int:
    """One with a short name, so that an attention check tests attention and not spelling."""
    by_length = sorted(range(len(tree)), key=lambda label: abs(len(tree.leaf(label).name) - 6))
    return participant.draws("attention", place).choice(by_length[: len(tree) // 10 + 1])
