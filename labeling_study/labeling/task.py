"""The labeling task, as `studies` sees it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.task import DialogueTask
from labeling_study.labeling.design.answering import ANSWERS
from labeling_study.labeling.design.cautions import debriefing_checks, look_alikes
from labeling_study.labeling.design.differences import differences
from labeling_study.labeling.design.displays import DISPLAYS
from labeling_study.labeling.design.fitting import check_fit
from labeling_study.labeling.design.loading import delete_bundle_if_unused
from labeling_study.labeling.design.nouns import wording_for
from labeling_study.labeling.design.review import in_use, reviewed
from labeling_study.labeling.design.settings import TASK, StudyFile
from labeling_study.labeling.design.strategy_codes import copy_codes
from labeling_study.labeling.models import Deal, Decision, Materials
from labeling_study.labeling.results import coding, dialogues, export, quality
from labeling_study.labeling.results.responses import column_names, responses_tables
from labeling_study.labeling.results.steps import steps_of
from labeling_study.labeling.trials.dealing.schedule import schedule_trials
from labeling_study.labeling.trials.dealing.shares import as_told
from labeling_study.labeling.trials.dialogues import conditions_of, with_targets
from labeling_study.labeling.trials.pages import own_reward, pages_for, told
from labeling_study.labeling.trials.phase_pages import about_phases
from labeling_study.labeling.trials.steps import TRIALS
from labeling_study.labeling.trials.timing import start_clock, start_later_step
from labeling_study.studies.design.consent_text import time_needed
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.flow.pages import Page
from labeling_study.studies.language.active import naming
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.questionnaires.page import with_questionnaires
from labeling_study.studies.questionnaires.settings import Questionnaire
from labeling_study.studies.tasks import Check, Step, Summary
from stimuli_pipeline.bundle import BLOCKS


class LabelingTask(DialogueTask):
    name = TASK
    paper = (
        "Zhang, Chatzimparmpas, Kamali and Hullman, “Evaluating the Utility of Conformal "
        "Prediction Sets for AI-Advised Image Labeling”, CHI 2024"
    )
    settings_model = StudyFile
    participant_urls = "labeling_study.labeling.urls"
    trials = TRIALS
    console_urls = "labeling_study.labeling.researcher_pages.urls"
    console_tabs = {
        "review": "Review stimuli",
        "label_pictures": "Label pictures",
        "strategies": "Strategies",
    }
    has_mixed_models = True
    new_study_page = ("new_labeling_study", "New labeling study")
    event_kinds = {
        "painted": "The screen at this `position` was painted. `again` is true after a reload.",
        "step_shown": "Under a time limit, a later `step` at this `position` was shown.",
        "picture_failed": "The picture or the text did not load.",
        "query": "`text` stood in the answer field, and had this many `results`.",
        "tree_open": "The tree was opened, `by` keyword with `text` or bottom_up from `label`.",
        "tree_close": "The tree was closed, after duration_ms.",
        "tree_expand": "The `category` was expanded.",
        "tree_collapse": "The `category` was collapsed.",
        "tree_pan": "The tree was dragged or scrolled to `x`, `y`.",
        "tree_zoom": "The tree was zoomed to `scale`.",
        "hover": "The pointer or the focus rested for duration_ms on a `label` or `category`, in "
        "this `place`: predictions, dropdown, tree, buttons, sliders or proposal.",
        "choose": "`label` was chosen `by` this search or button, in place of `previous`.",
        "unchoose": "`label` was taken out of a proposal in a dialogue.",
        "other_open": "The Other button was pressed, which shows the rest of the labels.",
        "overlay_switch": "An overlay was switched `on`, or off.",
        "paste": "This many `characters` were pasted or dropped into the answer field.",
        "picture_copy": "The picture or the text was dragged, copied or right-clicked: see `how`.",
    }

    def conditions(self, study: Study) -> list[str]:
        return [condition.name for condition in study.materials.design.conditions]

    def dialogue_conditions(self, study: Study) -> Mapping[str, DialogueCondition]:
        return conditions_of(study)

    def questionnaires(self, study: Study) -> Sequence[Questionnaire]:
        return study.materials.design.questionnaires

    def check(self, study: Study, design: Any) -> None:
        check_fit(design, study.materials.bundle, study.materials.stimuli_in_use)

    def completed(self, study: Study, design: Any) -> Any:
        return with_targets(study.materials, design)

    def tabs(self, study: Study) -> Mapping[str, str]:
        tabs = dict(super().tabs(study))
        if not study.materials.bundle.manifest.label_pictures:
            del tabs["label_pictures"]
        return tabs

    def noun(self, study: Study) -> str:
        return study.materials.bundle.manifest.noun

    def missing_kinds(self, study: Study) -> list[str]:
        design = study.materials.design
        missing = {
            "answer": {design.trials.answer} - ANSWERS.keys(),
            "display": {condition.display for condition in design.conditions} - DISPLAYS.keys(),
            "block": study.materials.stored_block_kinds - BLOCKS.keys(),
        }
        own = [f'the {part} "{kind}"' for part, kinds in missing.items() for kind in sorted(kinds)]
        return own + super().missing_kinds(study)

    def hidden_settings(self, study: Study) -> list[str]:
        hidden, manifest = ["stimuli"], study.materials.bundle.manifest
        has_strata = manifest.settings.sampling == "strata"
        hidden += ["trials.told_accuracy"] if has_strata else ["trials.clean", "trials.corrupted"]
        if not manifest.candidates[0].files:
            hidden += ["trials.picture_height", "trials.enlarge_small_pictures"]
        return hidden

    def example(self, study: Study, condition: str) -> str:
        materials, shown = study.materials, study.materials.design.condition(condition)
        # A practice item is preferred, because stimuli are reviewed without their predictions.
        bundle, name = materials.bundle, in_use(materials)[-1]
        context = {"study": study, "candidate": bundle.candidates[name]}
        # A dialogue's reply depends on the person. The likeliest label stands in for it.
        reply = bundle.ranking(bundle.candidates[name], shown.adviser)[:1]
        context["explanations"] = shown.explained_by(bundle.candidates[name])
        with naming(shown.adviser_name):
            display = shown.show(bundle, bundle.candidates[name], reply)
        if display:
            names = (bundle.tree.leaf(label).name for label in display["labels"])
            context |= display | {"labels": list(zip_longest(names, display["scores"] or ()))}
        return render_to_string("labeling/console/example.html", context)

    def checklist(self, study: Study) -> list[Check]:
        items = set(in_use(study.materials))
        kept, link = len(items & reviewed(study)), reverse("review", args=[study.slug])
        text = f"You have looked at and kept {kept} of the {len(items)} items in use."
        review = Check("Review", text, link, "done" if kept == len(items) else "advised")
        return [review, *debriefing_checks(study, as_told(study.materials))]

    def warnings(self, study: Study) -> list[str]:
        alike = () if self.missing_kinds(study) else look_alikes(study)
        return [*super().warnings(study), *alike]

    def taken_columns(self) -> list[str]:
        return column_names()

    def names_adviser(self, study: Study) -> bool:
        return any(condition.adviser_name for condition in study.materials.design.conditions)

    def copy(self, study: Study, new: Study) -> None:
        materials = Materials.objects.get(study=study)
        materials.study = new
        materials.save(force_insert=True)
        decisions = study.decisions.order_by("pk").values(
            "subject", "verdict", "reason", "reviewer", "at"
        )
        Decision.objects.bulk_create(Decision(study=new, **decision) for decision in decisions)
        copy_codes(study, new)

    def delete_materials(self, study: Study) -> None:
        checksum = study.materials.bundle_checksum
        transaction.on_commit(lambda: delete_bundle_if_unused(checksum))

    def smallest_window(self, study: Study) -> tuple[int, int]:
        design = study.materials.design
        return design.answer_kind.smallest_window(design.trials)

    def summary(self, study: Study) -> str:
        design = study.materials.design
        phases = ", then ".join(f"{phase.name} ({phase.count})" for phase in design.phases)
        return (
            f"Each participant labels {design.trial_count} of "
            f"{len(study.materials.stimuli)} stimuli, in "
            f"{'one' if design.study.design == 'between' else 'each'} of the conditions "
            f"{', '.join(self.conditions(study))}"
            + ", mixed trial by trial" * (design.study.design == "interleaved")
            + f". The phases are {phases}" * bool(phases)
            + "."
        )

    def estimated_minutes(self, study: Study) -> int:
        design = study.materials.design
        # The page promises one time in every condition, so it is that of the longest dialogue.
        count = design.trial_count * max(condition.length for condition in design.conditions)
        delays = (condition.delay_seconds or 0 for condition in design.conditions)
        waits = design.trial_count * max(*delays, design.trials.minimum_seconds or 0) / 60
        return round(design.answer_kind.minutes(count, study.materials.bundle) + waits)

    def overview(self, study: Study) -> str:
        design, count = study.materials.design, study.materials.design.trial_count
        bonus = design.told_trials.bonus_per_correct
        task = wording_for(self.noun(study)).overview(count)
        sentences = [task % {"count": count}, time_needed(self.minutes(study))]
        pay = _("You earn %(pay)s for finishing.")
        if bonus or (design.study.show_zero_pay and len(design.bonuses) == 1):
            pay = _("You earn %(pay)s for finishing, and %(bonus)s more for each correct label.")
        if not study.names_base_pay:
            pay = _("You earn %(bonus)s for each correct label.")
        if own_task := design.answer_kind.task(study.materials.bundle):
            seen = ngettext(
                "You will see %(number)s [item].",
                "You will see %(number)s [item]s, one at a time.",
                count,
            )
            sentences[:1] = seen % {"number": count}, own_task
        if reward := own_reward(study):
            base = [_("You earn %(pay)s for finishing.")] * study.names_base_pay
            pay = " ".join([*base, reward.replace("%", "%%")])
        pay %= {
            "pay": format_money(design.study.base_pay, study),
            "bonus": format_money(bonus, study),
        }
        sentences += [pay] * bool(study.names_base_pay or bonus)
        return " ".join([*sentences, *about_phases(study)])

    def pays_bonus(self, study: Study) -> bool:
        return any(study.materials.design.bonuses)

    def differences(self, study: Study) -> list[str]:
        materials = study.materials
        is_reviewed = reviewed(study).issuperset(materials.stimuli)
        return list(differences(materials.design, materials.bundle, is_reviewed))

    def provenance(self, study: Study) -> dict[str, Any]:
        materials, bundle, kept = study.materials, study.materials.bundle, reviewed(study)
        advisers = {
            name: adviser.identity.model_dump() | adviser.provenance
            for name, adviser in bundle.manifest.advisers.items()
        }
        return {
            **bundle.manifest.provenance,
            **bundle.manifest.adviser().identity.model_dump(),
            **({"advisers": advisers} if len(advisers) > 1 else {}),
            "bundle": bundle.checksum,
            "notes": bundle.manifest.notes,
            "stimuli": [
                {
                    "stimulus": name,
                    "checksum": bundle.candidates[name].checksum,
                    "practice": name in materials.practice_ids,
                    "reviewed": name in kept,
                }
                for name in (*materials.stimuli, *materials.practice_ids)
            ],
            "swapped_label_pictures": sorted(
                bundle.manifest.label_pictures[int(label)][place]
                for label, place in materials.label_pictures.items()
                if place
            ),
        }

    def flags(self, study: Study) -> Mapping[str, str]:
        return quality.flag_rules(study.materials.design.quality)

    def prepare(self, participant: Participant, absent: QuerySet[Participant]) -> None:
        schedule_trials(participant, absent)

    def pages(self, participant: Participant) -> list[Page]:
        return with_questionnaires(participant, pages_for(participant))

    def notice(
        self, participant: Participant, kind: str, detail: Mapping[str, Any], at: datetime
    ) -> None:
        position, step = detail.get("position"), detail.get("step")
        if kind == "painted" and type(position) is int:
            start_clock(participant, position, at)
        elif kind == "step_shown" and type(position) is int and type(step) is int:
            start_later_step(participant, position, step, at)

    def erase(self, participant: Participant) -> None:
        Deal.objects.filter(participant=participant).delete()
        participant.trials.all().delete()

    def summaries(self, study: Study, participants: QuerySet[Participant]) -> Iterator[Summary]:
        return quality.summaries(study, participants)

    def steps(self, participant: Participant) -> list[Step]:
        return list(steps_of(participant))

    def readable(self, study: Study, detail: Mapping[str, Any]) -> Mapping[str, Any]:
        tree = study.materials.bundle.tree
        labels = {key: detail.get(key) for key in ("label", "previous")}
        known = {key: n for key, n in labels.items() if type(n) is int and 0 <= n < len(tree)}
        return {**detail, **{key: tree.leaf(label).name for key, label in known.items()}}

    def tables(self, study: Study) -> list[Table[Any]]:
        trials: list[Table[Any]] = [*responses_tables(study), export.stimuli_table(study)]
        trials += dialogues.tables(study) if conditions_of(study) else []
        return [*trials, export.review_table(study), *coding.tables(study)]

    def description(self, study: Study) -> dict[str, Any]:
        manifest, tree = study.materials.bundle.manifest, study.materials.bundle.tree
        classes = [tree.leaf(label).name for label in range(len(tree))]
        columns = {"factors": manifest.factors, "recorded": manifest.recorded}
        return {"item_kind": manifest.noun, **columns, "classes": classes, "told": told(study)}

    def stimulus_files(self, study: Study) -> Iterator[tuple[str, bytes]]:
        bundle = study.materials.bundle
        items = [bundle.candidates[name] for name in in_use(study.materials)]
        yield "items.json", json.dumps([item.model_dump(mode="json") for item in items]).encode()
        yield "tree.json", bundle.tree.to_json().encode()
        scores = {advice.prediction_file for item in items for advice in item.advice.values()}
        for name in sorted(filter(None, scores.union(*(item.files for item in items)))):
            yield name, (bundle.folder / name).read_bytes()

    def preregistration(self, study: Study, difference: float | None = None) -> str:
        from labeling_study.labeling.results.preregistration import preregistration

        return preregistration(study, difference)

    def participant_columns(self, study: Study) -> list[Column[Any]]:
        return export.participant_columns(study)
