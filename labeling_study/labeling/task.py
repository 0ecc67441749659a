"""The labeling task, as `studies` sees it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse

from labeling_study.dialogues.task import DialogueTask
from labeling_study.hosting.data_folder import delete_uploads
from labeling_study.labeling.design.answering import ANSWERS
from labeling_study.labeling.design.cautions import debriefing_checks, differences, look_alikes
from labeling_study.labeling.design.displays import DISPLAYS
from labeling_study.labeling.design.fitting import check_fit
from labeling_study.labeling.design.loading import delete_bundle_if_unused
from labeling_study.labeling.design.review import in_use, reviewed
from labeling_study.labeling.design.settings import TASK, StudyFile
from labeling_study.labeling.models import Deal, Materials
from labeling_study.labeling.researcher_pages.new_study import building
from labeling_study.labeling.results import coding, dialogues, export, quality
from labeling_study.labeling.results.responses import column_names, responses_tables
from labeling_study.labeling.results.steps import steps_of
from labeling_study.labeling.trials.dealing.schedule import schedule_trials
from labeling_study.labeling.trials.dealing.shares import as_told
from labeling_study.labeling.trials.dialogues import conditions_of, with_targets
from labeling_study.labeling.trials.pages import overview, pages_for, told
from labeling_study.labeling.trials.steps import TRIALS
from labeling_study.labeling.trials.timing import start_clock
from labeling_study.studies.export.tables import Table
from labeling_study.studies.language.active import naming
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.questionnaires.settings import Questionnaire
from labeling_study.studies.tasks import Check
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

    dialogue_conditions = staticmethod(conditions_of)
    rebuild_reason = staticmethod(building.rebuild_reason)
    rebuild = staticmethod(building.rebuild)
    completed = staticmethod(with_targets)
    overview = staticmethod(overview)
    taken_columns = staticmethod(column_names)
    flags = staticmethod(quality.flag_rules)
    prepare = staticmethod(schedule_trials)
    pages = staticmethod(pages_for)
    notice = staticmethod(start_clock)
    steps = staticmethod(steps_of)
    summaries = staticmethod(quality.summaries)
    participant_columns = staticmethod(quality.participant_columns)

    def conditions(self, study: Study) -> list[str]:
        return [condition.name for condition in study.materials.design.conditions]

    def questionnaires(self, study: Study) -> Sequence[Questionnaire]:
        return study.materials.design.questionnaires

    def check(self, study: Study, design: Any) -> None:
        check_fit(design, study.materials.bundle, study.materials.stimuli_in_use)

    def tabs(self, study: Study) -> Mapping[str, str]:
        unused = None if study.materials.bundle.manifest.label_pictures else "label_pictures"
        return {name: title for name, title in super().tabs(study).items() if name != unused}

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
        hidden, manifest = building.fixed_settings(study), study.materials.bundle.manifest
        has_strata = manifest.settings.sampling == "strata"
        hidden += ["trials.told_accuracy"] if has_strata else ["trials.clean", "trials.corrupted"]
        if not manifest.candidates[0].files:
            hidden += ["trials.picture_height", "trials.enlarge_small_pictures"]
        return hidden

    def example(self, study: Study, condition: str) -> str:
        bundle, shown = study.materials.bundle, study.materials.design.condition(condition)
        # A practice item is preferred, because stimuli are reviewed without their predictions.
        item = bundle.candidates[in_use(study.materials)[-1]]
        context = {"study": study, "candidate": item, "explanations": shown.explained_by(item)}
        with naming(shown.adviser_name):
            # A dialogue's reply depends on the person. The likeliest label stands in for it.
            if display := shown.show(bundle, item, bundle.ranking(item, shown.adviser)[:1]):
                names = (bundle.tree.leaf(label).name for label in display["labels"])
                context |= display | {"labels": [*zip_longest(names, display["scores"] or ())]}
        return render_to_string("labeling/console/example.html", context)

    def checklist(self, study: Study) -> list[Check]:
        materials = study.materials
        items = {*materials.stimuli, *materials.practice_ids[: materials.design.trials.practice]}
        kept, link = len(items & reviewed(study)), reverse("review", args=[study.slug])
        text = f"You have looked at and kept {kept} of the {len(items)} items in use."
        review = Check("Review", text, link, "done" if kept == len(items) else "advised")
        return [review, *debriefing_checks(study, as_told(materials))]

    def warnings(self, study: Study) -> list[str]:
        alike = () if self.missing_kinds(study) else look_alikes(study)
        return [*super().warnings(study), *alike]

    def names_adviser(self, study: Study) -> bool:
        return any(condition.adviser_name for condition in study.materials.design.conditions)

    def copy(self, study: Study, new: Study) -> None:
        materials = Materials.objects.get(study=study)
        materials.study = new
        materials.save(force_insert=True)
        # A row that is saved without its primary key becomes a new one.
        owned: Any = study.decisions.order_by("pk"), study.strategy_codes.all()
        for rows in owned:
            for row in rows:
                row.pk, row.study = None, new
            rows.model.objects.bulk_create(rows)

    def delete_materials(self, study: Study) -> None:
        transaction.on_commit(partial(delete_bundle_if_unused, study.materials.bundle_checksum))
        transaction.on_commit(partial(delete_uploads, study.token))

    def smallest_window(self, study: Study) -> tuple[int, int]:
        design = study.materials.design
        return design.answer_kind.smallest_window(design.trials)

    def summary(self, study: Study) -> str:
        design = study.materials.design
        names = ", ".join(self.conditions(study))
        how = "in one of" if design.study.design == "between" else "divided among"
        mixed = ", mixed trial by trial" if design.study.design == "interleaved" else ""
        phases = ", then ".join(f"{phase.name} ({phase.count})" for phase in design.phases)
        summary = (
            f"Each participant labels {design.trial_count} of {len(study.materials.stimuli)} "
            f"stimuli, {how} the conditions {names}{mixed}."
        )
        return f"{summary} The phases are {phases}." if phases else summary

    def estimated_minutes(self, study: Study) -> int:
        design = study.materials.design
        # The page promises one time in every condition, so it is that of the longest dialogue.
        count = design.trial_count * max(condition.length for condition in design.conditions)
        delays = (condition.delay_seconds or 0 for condition in design.conditions)
        waits = design.trial_count * max(*delays, design.trials.minimum_seconds or 0) / 60
        return round(design.answer_kind.minutes(count, study.materials.bundle) + waits)

    def pays_bonus(self, study: Study) -> bool:
        return any(study.materials.design.bonuses)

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
                for name in in_use(materials)
            ],
            "swapped_label_pictures": sorted(
                bundle.manifest.label_pictures[int(label)][place]
                for label, place in materials.label_pictures.items()
                if place
            ),
        }

    def erase(self, participant: Participant) -> None:
        Deal.objects.filter(participant=participant).delete()
        participant.trials.all().delete()

    def differences(self, study: Study) -> list[str]:
        return [*differences(study)]

    def readable(self, study: Study, detail: Mapping[str, Any]) -> Mapping[str, Any]:
        tree = study.materials.bundle.tree
        labels = {key: detail.get(key) for key in ("label", "previous")}
        known = {key: n for key, n in labels.items() if type(n) is int and 0 <= n < len(tree)}
        return {**detail, **{key: tree.leaf(label).name for key, label in known.items()}}

    def tables(self, study: Study) -> list[Table[Any]]:
        rounds = dialogues.tables(study) if conditions_of(study) else []
        return [*responses_tables(study), *rounds, *export.tables(study), *coding.tables(study)]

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

    def analysis_plan(self, study: Study, difference: float | None) -> dict[str, Any]:
        from labeling_study.labeling.results.preregistration import analysis_plan

        return analysis_plan(study, difference)
