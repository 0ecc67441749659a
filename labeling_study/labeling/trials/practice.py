"""What a practice trial teaches, and where it stands among the others."""

from labeling_study.labeling.models import Trial


def practice_number(trial: Trial) -> int | None:
    """Return a trial's place in its block's practice, or None if it is no practice trial."""
    if trial.kind != Trial.Kind.PRACTICE:
        return None
    if trial.participant.study.materials.design.trials.practice == 1:
        return 1
    return trial.participant.trials.filter(block=trial.block, position__lte=trial.position).count()


def lessons(trial: Trial) -> list[str]:
    """Return what the step that is due teaches. Each lesson is taught once."""
    if practice_number(trial) != 1:
        return []
    design = trial.participant.study.materials.design
    kind, names = design.answer_kind, trial.participant.conditions[: trial.block]
    so_far = (design.condition(name, phase=trial.phase_settings) for name in names)
    *earlier, is_aided = (c.always_shows_a_label for c in so_far)
    due = list(kind.lessons) if trial.block == trial.step == 1 else []
    if is_aided and not any(earlier) and trial.step == trial.steps:
        due += kind.prediction_lessons
    return due
