"""The labeling task, as `studies` sees it."""

from typing import Any

from django.db.models import QuerySet

from labeling_study.labeling import export
from labeling_study.labeling.differences import differences
from labeling_study.labeling.loading import TASK
from labeling_study.labeling.pages import pages_for
from labeling_study.labeling.schedule import schedule_trials
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.money import format_money
from labeling_study.studies.pages import Page
from labeling_study.studies.tables import Column, Table
from labeling_study.studies.tasks import Task

# What static/labeling/trial.css needs around the picture, in CSS pixels.
ROOM_BESIDE, ROOM_ABOVE_AND_BELOW = 560, 195


class LabelingTask(Task):
    name = TASK
    event_kinds = {
        "painted": "The picture was painted. `again` is true after a reload.",
        "picture_failed": "The picture did not load.",
        "query": "`text` stood in the answer field, and had this many `results`.",
        "tree_open": "The tree was opened, `by` keyword with `text` or bottom_up from `label`.",
        "tree_close": "The tree was closed, after duration_ms.",
        "tree_expand": "The `category` was expanded.",
        "tree_collapse": "The `category` was collapsed.",
        "tree_pan": "The tree was dragged or scrolled to `x`, `y`.",
        "tree_zoom": "The tree was zoomed to `scale`.",
        "hover": "The pointer or the focus rested for duration_ms on a `label` or `category`, in "
        "this `place`: predictions, dropdown or tree.",
        "choose": "`label` was put in the answer field `by` this search, in place of `previous`.",
        "paste": "This many `characters` were pasted or dropped into the answer field.",
        "picture_copy": "The picture was dragged, copied or right-clicked: see `how`.",
    }

    def conditions(self, study: Study) -> list[str]:
        return [condition.name for condition in study.materials.design.conditions]

    def smallest_window(self, study: Study) -> tuple[int, int]:
        trials = study.materials.design.trials
        return trials.picture_width + ROOM_BESIDE, trials.picture_height + ROOM_ABOVE_AND_BELOW

    def summary(self, study: Study) -> str:
        design = study.materials.design
        return (
            f"Each participant labels {design.trials.count} of "
            f"{study.stimuli.filter(practice=False).count()} stimuli, in "
            f"{'one' if design.study.design == 'between' else 'each'} of the conditions "
            f"{', '.join(self.conditions(study))}."
        )

    def overview(self, study: Study) -> str:
        design = study.materials.design
        base_pay, bonus = (
            format_money(amount, design.study.currency)
            for amount in (design.study.base_pay, design.trials.bonus_per_correct)
        )
        return (
            f"You will look at {design.trials.count} pictures and choose the best label for each. "
            f"This takes about {round(4 + 1.25 * design.trials.count)} minutes. You earn "
            f"{base_pay} for finishing, and {bonus} more for each correct label."
        )

    def differences(self, study: Study) -> list[str]:
        reviewed = not study.stimuli.filter(reviewed=False, practice=False).exists()
        return list(differences(study.materials.design, study.materials.bundle, reviewed))

    def provenance(self, study: Study) -> dict[str, Any]:
        bundle = study.materials.bundle
        return {
            "bundle": bundle.checksum,
            **bundle.manifest.identity.model_dump(),
            **bundle.manifest.provenance,
            "notes": bundle.manifest.notes,
            "stimuli": [
                {
                    "stimulus": row.candidate,
                    "checksum": bundle.candidates[row.candidate].checksum,
                    "practice": row.practice,
                    "reviewed": row.reviewed,
                }
                for row in study.stimuli.order_by("pk")
            ],
        }

    def prepare(self, participant: Participant, peers: QuerySet[Participant]) -> None:
        schedule_trials(participant, peers)

    def pages(self, participant: Participant) -> list[Page]:
        return pages_for(participant)

    def tables(self, study: Study) -> list[Table[Any]]:
        return [export.responses_table(study)]

    def participant_columns(self, study: Study) -> list[Column[Participant]]:
        return export.participant_columns(study)
