"""What a study with dialogues adds to an export: all that is needed to play them again."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import QuerySet

from labeling_study.dialogues.export import Row, dialogue_name, dialogues_table, trial_cells
from labeling_study.dialogues.models import Update
from labeling_study.labeling.models import Answer, Dialogue, Trial
from labeling_study.labeling.trials.dialogues import conditions_of
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import Participant, Study
from multi_round.columns import RESULT_COLUMNS, result_cells
from stimuli_pipeline.bundle import Candidate

_DIALOGUE_COLUMNS = {
    "stimulus": "As in stimuli.csv.",
    **RESULT_COLUMNS,
    "first_correct": "1 if the best guess, which leads the first set, was the true label.",
    "ai_alone_had_truth": "1 if the model's first label was the true one.",
}


@dataclass(frozen=True)
class Round:
    trial: Trial
    answer: Answer
    human_set: list[int]
    ai_set: list[int] | None


def _with_answers(dialogues: QuerySet[Dialogue]) -> QuerySet[Dialogue]:
    return dialogues.select_related("trial__participant").prefetch_related("trial__answers")


def _rounds_of(dialogue: Dialogue) -> Iterator[Round]:
    """Yield each proposal with its reply, and then the final answer if there is one."""
    for answer in sorted(dialogue.trial.answers.all(), key=lambda answer: answer.step):
        if (place := answer.step - 1) < len(dialogue.ai_sets):
            yield Round(dialogue.trial, answer, dialogue.human_sets[place], dialogue.ai_sets[place])
        else:
            yield Round(
                dialogue.trial, answer, [] if answer.label is None else [answer.label], None
            )


def _dialogue_cells(study: Study, updates: Sequence[Update]) -> dict[int | None, Row]:
    cells = {}
    for dialogue in _with_answers(Dialogue.objects.filter(update__in=updates)):
        trial, (first, *_, final) = dialogue.trial, _rounds_of(dialogue)
        sets = first.human_set, dialogue.ai_sets[-1], final.human_set
        advice = study.materials.bundle.candidates[trial.candidate].advice_of()
        cells[dialogue.update_id] = {
            **trial_cells(trial.participant, trial.number),
            "stimulus": trial.candidate,
            **result_cells(trial.true_label, list(map(frozenset, sets))),
            "first_correct": first.answer.correct,
            "ai_alone_had_truth": advice.is_right_within(1),
        }
    return cells


def _rounds(people: QuerySet[Participant]) -> Iterator[Round]:
    scored = Dialogue.objects.filter(trial__participant__in=people, trial__kind="scored")
    ordered = scored.order_by("trial__participant_id", "trial__position")
    for dialogue in _with_answers(ordered).iterator(500):
        yield from _rounds_of(dialogue)


# fmt: off
_ROUND_COLUMNS: list[Column[Round]] = [
    Column("participant", "As in participants.csv.", lambda r: r.trial.participant.code),
    Column("cohort", "real, simulated or preview.", lambda r: r.trial.participant.cohort),
    Column("condition", "This trial's condition.", lambda r: r.trial.condition),
    Column("dialogue", "As in dialogues.csv, which lacks it if it was abandoned.",
           lambda r: dialogue_name(r.trial.participant, r.trial.number)),
    Column("trial", "From 1, without practice and attention checks.", lambda r: r.trial.number),
    Column("stimulus", "As in stimuli.csv.", lambda r: r.trial.candidate),
    Column("round", "From 1. The last is the final answer, which has no reply.",
           lambda r: r.answer.step),
    Column("truth", "The item's class index.", lambda r: r.trial.true_label),
    Column("human_set", "A JSON list of class indices, with the best guess first. It is empty if "
           "none was chosen in time.", lambda r: json.dumps(r.human_set)),
    Column("ai_set", "The set that was shown in reply, as a JSON list, most likely first.",
           lambda r: None if r.ai_set is None else json.dumps(r.ai_set)),
    Column("response_ms", "As in responses.csv, and so with the earlier rounds' time.",
           lambda r: r.answer.response_ms),
    Column("answered_at", "When the server saved the labels, in UTC.", lambda r: r.answer.saved_at),
]
# fmt: on


def tables(study: Study) -> list[Table[Any]]:
    def probabilities(adviser: str | None, stimulus: Candidate) -> str:
        return json.dumps(study.materials.bundle.prediction(stimulus, adviser).by_label)

    used = (study.materials.design.condition(name).adviser for name in conditions_of(study))
    first, *others = dict.fromkeys(used) or [None]

    scores: list[Column[Candidate]] = [
        Column("stimulus", "As in stimuli.csv.", lambda stimulus: stimulus.id),
        Column(
            "probabilities",
            "The model's, by class index, as a JSON list. If dialogues differ in their adviser, it "
            "is the first one's, and each other has a column probabilities_ADVISER.",
            partial(probabilities, first),
        ),
        *(
            Column(f"probabilities_{name or 'main'}", "Likewise.", partial(probabilities, name))
            for name in others
        ),
    ]
    cells = partial(_dialogue_cells, study)
    return [
        dialogues_table(conditions_of(study).values(), _DIALOGUE_COLUMNS, cells),
        Table("rounds.csv", _ROUND_COLUMNS, _rounds),
        Table("probabilities.csv", scores, lambda _: study.materials.stimuli_in_use),
    ]
