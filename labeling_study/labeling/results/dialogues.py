"""What a study with dialogues adds to an export: all that is needed to play them again."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from django.db.models import QuerySet

from labeling_study.dialogues.export import ROUND_COLUMNS, Row, stream_tables, trial_cells
from labeling_study.labeling.models import Answer, Dialogue, Trial
from labeling_study.labeling.trials.dialogues import conditions_of
from labeling_study.studies.export.tables import Column, Table, public
from labeling_study.studies.models import Participant, Study
from multi_round.columns import RESULT_COLUMNS, result_cells
from stimuli_pipeline.bundle import Candidate

DIALOGUES = Dialogue.objects.select_related("trial__participant").prefetch_related("trial__answers")
_DIALOGUE_COLUMNS = {
    "stimulus": "As in stimuli.csv.",
    **RESULT_COLUMNS,
    "first_correct": "1 if the best guess, which leads the first set, was the true label.",
    "ai_alone_had_truth": "1 if the adviser's first label was the true one.",
}


class Round(NamedTuple):
    trial: Trial
    answer: Answer
    human_set: list[int]
    ai_set: list[int] | None


def _rounds_of(dialogue: Dialogue) -> Iterator[Round]:
    """Yield each proposal with its reply, and then the final answer if there is one."""
    answers = sorted(dialogue.trial.answers.all(), key=lambda answer: answer.step)
    for answer, proposal, reply in zip_longest(answers, dialogue.human_sets, dialogue.ai_sets):
        final = [] if answer.label is None else [answer.label]
        yield Round(dialogue.trial, answer, final if proposal is None else proposal, reply)


def _cells(study: Study, dialogue: Dialogue) -> Row:
    trial, (first, *_, final) = dialogue.trial, _rounds_of(dialogue)
    adviser = study.materials.design.condition(trial.condition).adviser
    advice = study.materials.bundle.candidates[trial.candidate].advice_of(adviser)
    return {
        **trial_cells(trial),
        "stimulus": trial.candidate,
        **result_cells(trial.true_label, first.human_set, dialogue.ai_sets[-1], final.human_set),
        "first_correct": first.answer.correct,
        "ai_alone_had_truth": advice.is_right_within(1),
    }


def _rounds(people: QuerySet[Participant]) -> Iterator[Round]:
    scored = DIALOGUES.filter(trial__participant__in=people, trial__kind="scored")
    for dialogue in scored.order_by("trial__participant_id", "trial__position").iterator(500):
        yield from _rounds_of(dialogue)


# fmt: off
_ROUND_COLUMNS: list[Column[Round]] = [
    *ROUND_COLUMNS,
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

    design, conditions = study.materials.design, conditions_of(study)
    first, *others = dict.fromkeys(design.condition(name).adviser for name in conditions) or [None]
    advisers = {"probabilities": first} | {f"probabilities_{n or 'main'}": n for n in others}
    meaning = (
        "The model's, by class index, as a JSON list. If dialogues differ in their adviser, it is "
        "the first one's, and each other has a column probabilities_ADVISER."
    )
    scores: list[Column[Candidate]] = [
        Column("stimulus", "As in stimuli.csv.", lambda stimulus: stimulus.id),
        *(Column(name, meaning, partial(probabilities, one)) for name, one in advisers.items()),
    ]
    cells = partial(_cells, study)
    return [
        *stream_tables(conditions, design.trial_count, DIALOGUES, _DIALOGUE_COLUMNS, cells),
        Table("rounds.csv", public(_ROUND_COLUMNS, but=["response_ms", "answered_at"]), _rounds),
        Table("probabilities.csv", public(scores), lambda _: study.materials.stimuli_in_use),
    ]
