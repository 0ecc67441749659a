"""Deal a newcomer's pictures."""

from itertools import product

from labeling_study.counting.models import Seat, Trial
from labeling_study.counting.settings import design_of
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.dialogues.streams import open_stream
from labeling_study.studies.models import Participant
from multi_round.shapes.scenes import BUCKETS, DIFFICULTIES, random_scene

CELLS = list(product(BUCKETS, DIFFICULTIES))


def schedule_trials(participant: Participant, absent: object) -> None:
    """Store a newcomer's trials, while the study is locked.

    Every run of nine trials has each bucket and difficulty once.
    """
    settings, rng = design_of(participant.study).trials, participant.rng_for("order of cells")
    cells = [(2, "easy")] * settings.practice
    while len(cells) < settings.practice + settings.count:
        cells += rng.sample(CELLS, len(CELLS))
    trials = []
    for position, cell in enumerate(cells[: settings.practice + settings.count], start=1):
        scene = random_scene(participant.rng_for("scene", position), *cell)
        number = position - settings.practice if position > settings.practice else None
        trial = Trial(participant=participant, position=position, number=number)
        trial.bucket, trial.difficulty = cell
        trial.target, trial.truth, trial.shapes = scene.target, scene.count, scene.shapes
        trials.append(trial)
    Trial.objects.bulk_create(trials)
    open_stream(conditions_of(participant.study)[participant.arm], participant.cohort)
    Seat.objects.get_or_create(study=participant.study, cohort=participant.cohort)
