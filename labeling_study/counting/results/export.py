"""What a counting study adds to an export."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db.models import QuerySet

from labeling_study.counting.models import RANGE, Round, Trial
from labeling_study.counting.results import quality
from labeling_study.counting.settings import design_of
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.dialogues.export import ROUND_COLUMNS, Row, stream_tables, trial_cells
from labeling_study.studies.export.tables import Column, Table, public
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.tasks import Summary
from multi_round.columns import RESULT_COLUMNS, result_cells

_DIALOGUE_COLUMNS = {
    "bucket": "How many kinds of shape the picture had.",
    "difficulty": "easy (3 to 15 shapes), medium (16 to 30) or hard (31 to 50).",
    "target": "The kind that was to be counted.",
    **RESULT_COLUMNS,
    "ai_alone_had_truth": "1 if the likeliest three counts in a row, in the AI's first reply, did.",
    "too_fast": "1 if a guess took under quality.least_response_ms. It is then not analysed.",
    "lost_look": "1 if a look was hidden or lost. It is then not analysed.",
}


def _cells(study: Study, trial: Trial) -> Row:
    first, second, final = trial.played
    chances = first.probabilities or []
    # The list starts at the count 1.
    best = 1 + max(range(len(chances) - RANGE + 1), key=lambda i: sum(chances[i : i + RANGE]))
    return {
        **trial_cells(trial),
        "bucket": trial.bucket,
        "difficulty": trial.difficulty,
        "target": trial.target,
        **result_cells(trial.truth, first.guess, second.reply, final.guess),
        "ai_alone_had_truth": best <= trial.truth < best + RANGE,
        **quality.trial_flags(trial.played, design_of(study).quality),
    }


def _rounds(people: QuerySet[Participant]) -> Iterator[Round]:
    rounds = Round.objects.filter(trial__participant__in=people, trial__number__isnull=False)
    ordered = rounds.order_by("trial__participant_id", "trial__position", "number")
    return ordered.select_related("trial__participant").defer("trial__shapes").iterator(500)


# A list of numbers is written as it prints, which is its JSON.
# fmt: off
_ROUND_COLUMNS: list[Column[Round]] = public([
    *ROUND_COLUMNS,
    Column("round", "1 or 2, or 3 for the final answer, which has no look and no reply.",
           lambda r: r.number),
    Column("truth", "The true count.", lambda r: r.trial.truth),
    Column("look", "whole, hidden (cut short by another tab or a reload), or lost (on its way).",
           lambda r: r.look),
    Column("exposure_ms", "From the first frame with the picture to the first without it.",
           lambda r: r.exposure_ms),
    Column("frames", "How many frames the browser drew in that time.", lambda r: r.frames),
    Column("frame_ms", "The screen's time for a frame, measured just before.",
           lambda r: r.frame_ms),
    Column("human_set", "The guess: a JSON list of three counts.",
           lambda r: sorted(r.guess)),
    Column("response_ms", "From the question's appearing to the guess.", lambda r: r.response_ms),
    Column("ai_set", "The AI's set, as a JSON list.", lambda r: r.ai_set),
    Column("probabilities", "The AI's, for the counts 1 to 50, as a JSON list.",
           lambda r: r.probabilities),
    Column("ai_failure", "Why the AI gave no reply, if it gave none.", lambda r: r.ai_failure),
    Column("answered_at", "When the server saved the guess, in UTC.", lambda r: r.saved_at),
], but=["exposure_ms", "frames", "frame_ms", "response_ms", "answered_at"])
PARTICIPANT_COLUMNS: list[Column[Summary]] = public([
    Column("n_answered", "Trials with a final answer.", lambda s: len(s.response_ms)),
    Column("n_correct", "Of those, the ones that held the true count.", lambda s: s.n_correct),
])
# fmt: on


def tables(study: Study) -> list[Table[Any]]:
    trials = Trial.objects.select_related("participant").defer("shapes").prefetch_related("rounds")
    count, cells = design_of(study).trials.count, partial(_cells, study)
    return [
        *stream_tables(conditions_of(study), count, trials, _DIALOGUE_COLUMNS, cells),
        Table("rounds.csv", _ROUND_COLUMNS, _rounds),
    ]
