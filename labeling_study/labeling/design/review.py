"""A researcher's review of the stimuli and the label pictures (section 3.2.3 of the paper)."""

from labeling_study.errors import StudyError
from labeling_study.labeling.design.fitting import check_fit
from labeling_study.labeling.models import Decision, Materials
from labeling_study.studies.design.lifecycle import redesigning
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import TooFewItemsError, select_stimuli

Verdict = Decision.Verdict


def current_decisions(study: Study) -> dict[str, Decision]:
    """Return the last decision on each candidate, unless that decision was to undo."""
    decisions = study.decisions.exclude(verdict=Verdict.SWAP).order_by("pk")
    last = {decision.subject: decision for decision in decisions}
    return {name: decision for name, decision in last.items() if decision.verdict != Verdict.UNDO}


def rejected_items(study: Study) -> dict[str, Decision]:
    """Return the rejections by the item's checksum. A photo is rejected under every shift."""
    candidates = study.materials.bundle.candidates
    return {
        candidates[name].item_checksum: decision
        for name, decision in current_decisions(study).items()
        if decision.verdict == Verdict.REJECT
    }


def reviewed(study: Study) -> set[str]:
    """Return the candidates that a researcher has kept, or the paper's authors chose."""
    kept = {
        n for n, decision in current_decisions(study).items() if decision.verdict == Verdict.KEEP
    }
    return kept | {c.id for c in study.materials.bundle.manifest.candidates if c.given}


def decide(study: Study, name: str, verdict: str, reason: str, reviewer: str) -> None:
    """Keep or reject a candidate, or undo that, and choose the stimuli afresh."""
    with redesigning(study) as study:
        materials = study.materials
        is_known = name in materials.bundle.candidates and verdict in set(Verdict) - {Verdict.SWAP}
        if not is_known or (reason in Decision.Reason.values) != (verdict == Verdict.REJECT):
            raise StudyError("Keep a candidate, or reject it for one of the reasons shown.")
        if verdict == Verdict.KEEP and name not in (*materials.stimuli, *materials.practice_ids):
            raise StudyError(
                "That candidate is not in use. Reject one that is, and the next steps in."
            )
        study.decisions.create(
            subject=name,
            verdict=verdict,
            reason=reason * (verdict == Verdict.REJECT),
            reviewer=reviewer,
        )
        _select(materials, set(rejected_items(study)), reviewed(study))


def _select(materials: Materials, rejected: set[str], kept: set[str]) -> None:
    manifest = materials.bundle.manifest
    left = [c for c in manifest.candidates if c.item_checksum not in rejected]
    practice = [c for c in left if c.id in materials.practice_ids and c.id in kept]
    try:
        stimuli, practice = select_stimuli(
            left,
            manifest.pools,
            len(manifest.practice),
            manifest.settings.widest_aspect,
            kept & {*materials.stimuli},
            practice,
        )
    except TooFewItemsError:
        raise StudyError(
            "No candidate is left to take its place, so it was not rejected. Undo another "
            "rejection, or build the bundle again with more items or a higher stimuli.candidates."
        ) from None
    try:
        check_fit(materials.design, materials.bundle, len(stimuli))
    except StudyError as error:
        raise StudyError(
            f"It was not rejected, as too few stimuli would be left. {error}"
        ) from None
    materials.stimuli = [stimulus.id for stimulus in stimuli]
    materials.practice = " ".join(candidate.id for candidate in practice)
    materials.save()


def swap_label_picture(study: Study, label: int, place: int, reviewer: str) -> None:
    """Show a label by the picture at this place in the bundle's list for it."""
    with redesigning(study) as study:
        materials = study.materials
        pictures = materials.bundle.manifest.label_pictures
        if not (0 <= label < len(pictures) and 0 <= place < len(pictures[label])):
            raise StudyError("The bundle has no such picture.")
        materials.label_pictures[str(label)] = place
        materials.save()
        study.decisions.create(
            subject=pictures[label][place], verdict=Verdict.SWAP, reviewer=reviewer
        )
