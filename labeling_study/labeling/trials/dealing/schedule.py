"""Lay out a new participant's trials: for each condition, a practice and then a block."""

from collections import Counter

from django.db.models import QuerySet

from labeling_study.dialogues.streams import open_stream
from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.dealing.balanced import deal_balanced
from labeling_study.labeling.trials.dealing.strata import deal_by_strata
from labeling_study.labeling.trials.dealing.usage import usage_among
from labeling_study.labeling.trials.dialogues import conditions_of
from labeling_study.studies.models import Participant
from wordnet_tree import LabelTree

# The samplers whose bundles are dealt in a way of their own.
DEALERS = {"strata": deal_by_strata}


def schedule_trials(participant: Participant, absent: QuerySet[Participant]) -> None:
    materials = participant.study.materials
    cohort = participant.study.participants.filter(cohort=participant.cohort)
    holders = cohort.exclude(pk__in=absent).exclude(pk=participant.pk)
    design, bundle = materials.design, materials.bundle
    blocks = DEALERS.get(design.stimuli.sampling, deal_balanced)(
        materials.stimuli_in_use,
        participant.conditions,
        design,
        usage_among(holders, materials),
        participant.rng_for("trials"),
    )
    checks = design.trials.attention_checks
    checks_after = Counter(-(-design.trial_count * k // (checks + 1)) for k in range(1, checks + 1))
    trials: list[Trial] = []

    def add(kind: str, block: int, candidate: str, number: int | None = None) -> None:
        condition = design.condition(participant.conditions[block - 1])
        alphas = participant.rng_for("alpha", len(trials))
        trials.append(
            Trial(
                participant=participant,
                position=len(trials) + 1,
                kind=kind,
                block=block,
                number=number,
                condition=condition.name,
                candidate=candidate,
                true_label=bundle.candidates[candidate].true_label
                if candidate
                else _label_to_ask_for(participant, bundle.tree, len(trials)),
                alpha=condition.draw_alpha(bundle, alphas) if candidate else None,
                steps=condition.steps if candidate else 1,
            )
        )

    number = 0
    for block, candidates in enumerate(blocks.values(), start=1):
        for name in materials.practice_ids[: design.trials.practice]:
            add(Trial.Kind.PRACTICE, block, name)
        for candidate in candidates:
            number += 1
            add(Trial.Kind.SCORED, block, candidate.id, number)
            for _ in range(checks_after[number]):
                add(Trial.Kind.ATTENTION, block, "")
    Trial.objects.bulk_create(trials)
    for name, condition in conditions_of(participant.study).items():
        if name in participant.conditions:
            open_stream(condition, participant.cohort)


def _label_to_ask_for(participant: Participant, tree: LabelTree, place: int) -> int:
    """Choose a label with a short name, so that the check tests attention and not spelling."""
    by_length = sorted(range(len(tree)), key=lambda label: abs(len(tree.leaf(label).name) - 6))
    return participant.rng_for("attention", place).choice(by_length[: max(10, len(tree) // 10 + 1)])
