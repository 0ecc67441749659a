"""A researcher's review of the stimuli and the label pictures (section 3.2.3 of the paper)."""

from django.db import transaction

from labeling_study.errors import StudyError
from labeling_study.labeling.design.fitting import check_fit
from labeling_study.labeling.models import Decision, Materials, Trial
from labeling_study.studies.design.lifecycle import redesigning
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.records import save_record
from labeling_study.studies.tasks import task_of
from stimuli_pipeline.bundle import TooFewItemsError, select_stimuli
from user_errors import phrase

Verdict = Decision.Verdict


def current_decisions(study: Study) -> list[Decision]:
    """Return the last decision on each candidate, in order, unless that decision was to undo."""
    last = {d.subject: d for d in study.decisions.exclude(verdict=Verdict.SWAP).order_by("pk")}
    return sorted((d for d in last.values() if d.verdict != Verdict.UNDO), key=lambda d: d.pk)


def rejected_items(study: Study, decisions: list[Decision] | None = None) -> dict[str, Decision]:
    """Return the rejections by the item's checksum. A photo is rejected under every shift."""
    items, decisions = study.materials.bundle.candidates, decisions or current_decisions(study)
    return {items[d.subject].item_checksum: d for d in decisions if d.verdict == Verdict.REJECT}


def in_use(materials: Materials) -> list[str]:
    """Return the ids of the stimuli, and then those of the practice items."""
    return [*materials.stimuli, *materials.practice_ids]


def reviewed(study: Study, decisions: list[Decision] | None = None) -> set[str]:
    """Return the candidates that a researcher has kept, or the paper's authors chose."""
    kept = {d.subject for d in decisions or current_decisions(study) if d.verdict == Verdict.KEEP}
    return kept | {c.id for c in study.materials.bundle.manifest.candidates if c.given}


def decide(study: Study, name: str, verdict: str, reason: str, reviewer: str) -> None:
    """Keep or reject a candidate, or undo that, and choose the stimuli afresh."""
    with redesigning(study) as study:
        materials, manifest = study.materials, study.materials.bundle.manifest
        is_known = name in materials.bundle.candidates and verdict in set(Verdict) - {Verdict.SWAP}
        if not is_known or (reason in Decision.Reason.values) != (verdict == Verdict.REJECT):
            raise StudyError("Keep a candidate, or reject it for one of the reasons shown.")
        if verdict == Verdict.KEEP and name not in in_use(materials):
            raise StudyError("That candidate is not in use. Reject one that is in use first.")
        reason = reason if verdict == Verdict.REJECT else ""
        study.decisions.create(subject=name, verdict=verdict, reason=reason, reviewer=reviewer)
        decisions = current_decisions(study)
        if verdict == Verdict.REJECT:
            _select(study, decisions)
        elif verdict == Verdict.UNDO:
            # The review is replayed, so that whatever stepped in steps out, even if it was kept.
            materials.use(manifest.stimuli, manifest.practice)
            for place, decision in enumerate(decisions, start=1):
                if decision.verdict == Verdict.REJECT:
                    _select(study, decisions[:place])
        materials.save()
        _delete_outdated_previews(study)


def _select(study: Study, decisions: list[Decision]) -> None:
    """Fill the places that rejections have left, and move no candidate that was kept."""
    materials, manifest = study.materials, study.materials.bundle.manifest
    rejected, kept = rejected_items(study, decisions), reviewed(study, decisions)
    left = [c for c in manifest.candidates if c.item_checksum not in rejected]
    staying = kept & {*materials.stimuli}
    practice = [c for c in left if c.id in materials.practice_ids and c.id in kept]
    count, aspect = len(manifest.practice), manifest.settings.widest_aspect
    try:
        stimuli, practice = select_stimuli(left, manifest.pools, count, aspect, staying, practice)
        check_fit(materials.design, materials.bundle, stimuli)
    except TooFewItemsError:
        raise StudyError(
            "No candidate is left to take its place, so it was not rejected. Undo another "
            "rejection, or build the bundle again with more items.",
            phrase("Or raise {stimuli.candidates}."),
        ) from None
    except StudyError:
        raise StudyError(
            "It was not rejected, as too few stimuli would be left for each participant’s "
            f"{materials.design.trial_count} trials. First lower their count in the settings."
        ) from None
    materials.use([stimulus.id for stimulus in stimuli], [item.id for item in practice])


def _delete_outdated_previews(study: Study) -> None:
    """Delete the unfinished previews that were dealt a stimulus which is no longer in use."""
    previews = study.participants.filter(cohort=Cohort.PREVIEW, finished_at=None)
    dealt = Trial.objects.filter(participant__in=previews).values_list("participant", "candidate")
    usable = {"", *in_use(study.materials)}
    for preview in previews.filter(pk__in={pk for pk, name in dealt if name not in usable}):
        task_of(study).erase(preview)
        preview.delete()
        transaction.on_commit(lambda: save_record(study))


def swap_label_picture(study: Study, label: int, place: int, reviewer: str) -> None:
    """Show a label by the picture at this place in the bundle's list for it."""
    with redesigning(study) as study:
        materials, pictures = study.materials, study.materials.bundle.manifest.label_pictures
        if not (0 <= label < len(pictures) and 0 <= place < len(pictures[label])):
            raise StudyError("The bundle has no such picture.")
        materials.label_pictures[str(label)] = place
        materials.save()
        file = pictures[label][place]
        study.decisions.create(subject=file, verdict=Verdict.SWAP, reviewer=reviewer)
