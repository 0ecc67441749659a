"""What a researcher should know about their conditions before the study opens."""

from collections.abc import Iterator
from itertools import combinations

from django.urls import reverse

from labeling_study.studies.models import Study
from labeling_study.studies.tasks import Check
from stimuli_pipeline.bundle import Bundle


def look_alikes(study: Study) -> Iterator[str]:
    """Yield a warning for each two conditions that participants can't tell apart."""
    materials = study.materials
    bundle, stimuli = materials.bundle, materials.stimuli_in_use
    for pair in combinations(materials.design.conditions, 2):
        appearances = zip(*(one.appearance(bundle, stimuli) for one in pair), strict=False)
        if all(one == other for one, other in appearances):
            yield (
                f"The conditions {pair[0].name} and {pair[1].name} would look the same to "
                "participants. Change the advice or the wording of one, or remove it."
            )


def debriefing_checks(study: Study, bundle: Bundle) -> list[Check]:
    """Return the checklist's line on a debriefing, if any condition tells a false accuracy."""
    false = [
        f"The condition {condition.name} states an accuracy that is not the true one, {true:.0%}."
        for condition in study.materials.design.conditions
        if (true := condition.misstated_accuracy(bundle)) is not None
    ]
    if not false:
        return []
    link = f"{reverse('settings', args=[study.slug])}#id_study.debriefing"
    if study.general.debriefing.strip():
        text = "Check that your debriefing says so."
        return [Check("Debriefing", " ".join([*false, text]), link, "done")]
    text = "That is deception, so write a debriefing that says so."
    return [Check("Debriefing", " ".join([*false, text]), link, "advised")]
