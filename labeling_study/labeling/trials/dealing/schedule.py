"""Lay out a new participant's trials: in each block, a practice and then the phases."""

from collections import Counter
from functools import lru_cache
from itertools import cycle

from django.db.models import QuerySet

from labeling_study.dialogues.streams import open_stream
from labeling_study.labeling.design.phases import PRACTICE, Phase
from labeling_study.labeling.models import Materials, Trial
from labeling_study.labeling.trials.dealing.phases import Dealer
from labeling_study.labeling.trials.dealing.usage import usage_among
from labeling_study.labeling.trials.dialogues import conditions_of
from labeling_study.studies.models import Participant
from wordnet_tree import LabelTree


def schedule_trials(participant: Participant, absent: QuerySet[Participant]) -> None:
    materials = participant.study.materials
    cohort = participant.study.participants.filter(cohort=participant.cohort)
    holders = cohort.exclude(pk__in=absent).exclude(pk=participant.pk)
    design, bundle, rng = materials.design, materials.bundle, participant.rng_for("trials")
    usage = usage_among(holders, materials)
    dealt = _dealer(participant.study.revision, materials).deal(participant.conditions, usage, rng)
    checks = design.trials.attention_checks
    checks_after = Counter(-(-design.trial_count * k // (checks + 1)) for k in range(1, checks + 1))
    trials: list[Trial] = []

    def add(kind: str, phase: Phase, name: str, candidate: str, number: int | None = None) -> None:
        condition, place = design.condition(name, phase=phase), len(trials)
        trial = Trial(participant=participant, position=place + 1, block=block, number=number)
        trial.kind, trial.phase, trial.condition = kind, phase.name, name
        if candidate:
            trial.candidate, trial.true_label = candidate, bundle.candidates[candidate].true_label
            trial.alpha = condition.draw_alpha(bundle, participant.rng_for("alpha", place))
            trial.steps = condition.steps
        else:
            trial.true_label = _label_to_ask_for(participant, bundle.tree, place)
        trials.append(trial)

    number, practice = 0, design.phase(PRACTICE)
    for block, names in enumerate(design.blocks(participant.conditions), start=1):  # noqa: B007
        for name, item in zip(cycle(names), materials.practice_ids[: practice.count]):
            add(Trial.Kind.PRACTICE, practice, name, item)
        for phase in design.all_phases:
            run = [(name, stimulus) for name in names for stimulus in dealt[phase.name][name]]
            if phase.order == "fixed":
                run.sort(key=lambda pair: pair[1].row)
            elif len(names) > 1:
                rng.shuffle(run)
            kind = Trial.Kind.SCORED if phase.scored else Trial.Kind.UNSCORED
            for name, stimulus in run:
                number += 1
                add(kind, phase, name, stimulus.id, number)
                for _ in range(checks_after[number]):
                    add(Trial.Kind.ATTENTION, phase, name, "")
    Trial.objects.bulk_create(trials)
    for name, condition in conditions_of(participant.study).items():
        if name in participant.conditions:
            open_stream(condition, participant.cohort)


@lru_cache(maxsize=32)
def _dealer(revision: str, materials: Materials) -> Dealer:
    return Dealer(materials.stimuli_in_use, materials.design)


def _label_to_ask_for(participant: Participant, tree: LabelTree, place: int) -> int:
    """Choose a label with a short name, so that the check tests attention and not spelling."""
    by_length = sorted(range(len(tree)), key=lambda label: abs(len(tree.leaf(label).name) - 6))
    return participant.rng_for("attention", place).choice(by_length[: max(10, len(tree) // 10 + 1)])
