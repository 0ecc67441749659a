"""What a researcher is told about a design: its flaws, and how it differs from the paper's."""

from collections.abc import Iterator
from itertools import combinations

from django.urls import reverse

from labeling_study.labeling.design.review import reviewed
from labeling_study.labeling.design.settings import PAPER_CONDITIONS, StudyFile
from labeling_study.studies.design.settings_file import toml_value
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import Check
from stimuli_pipeline.bundle import Bundle
from user_errors import named, phrase
from wordnet_tree import LabelTree

PAPER = StudyFile.model_validate({"preset": "replication"})
PAPER_MODEL, PAPER_HELD_OUT = "wide_resnet101_2", 25_000
# The paper reports no value for these, or they do not change the experiment.
UNCOMPARED = {
    *("seed", "title", "consent", "instructions", "debriefing", "questions", "target_size"),
    *("picture_width", "picture_height", "enlarge_small_pictures", "minutes"),
    *("widest_aspect", "least_accuracy", "other_alphas", "other_methods"),
    *("survey", "survey_photos", "pick_worst"),
    *("translation", "sentences", "show_zero_pay", "told_accuracy"),
}


def look_alikes(study: Study) -> Iterator[str]:
    """Yield a warning for each two conditions that participants can't tell apart."""
    bundle, stimuli = study.materials.bundle, study.materials.stimuli_in_use
    for pair in combinations(study.materials.design.conditions, 2):
        appearances = zip(*(one.appearance(bundle, stimuli) for one in pair), strict=False)
        if all(one == other for one, other in appearances):
            yield (
                f"The conditions {pair[0].name} and {pair[1].name} would look the same to "
                "participants. Change the advice or the wording of one, or remove it."
            )


def debriefing_checks(study: Study, bundle: Bundle) -> Iterator[Check]:
    """Yield the checklist's line on a debriefing, if any condition tells a false accuracy."""
    false = " ".join(
        f"The condition {condition.name} states an accuracy that is not the true one, {true:.0%}."
        for condition in study.materials.design.conditions
        if (true := condition.misstated_accuracy(bundle)) is not None
    )
    link = f"{reverse('settings', args=[study.slug])}#id_study.debriefing"
    if false and study.general.debriefing.strip():
        yield Check("Debriefing", f"{false} Check that your debriefing says so.", link, "done")
    elif false:
        text = f"{false} That is deception, so write a debriefing that says so."
        yield Check("Debriefing", text, link, "advised")


def differences(study: Study) -> Iterator[str]:
    """Yield each way in which a study differs from the paper, for its methods section."""
    materials = study.materials
    design, bundle, manifest = materials.design, materials.bundle, materials.bundle.manifest
    if design.stimuli.sampling != "strata":
        yield f'The design is your own: the paper has strata, not "{design.stimuli.sampling}".'
        return
    yield "A guided practice stands in for the videos."
    if not bundle.tree.leaf(0).synset:
        yield f"There are {len(bundle.tree):,} classes of the study's own, not ImageNet's."
    elif bundle.tree.nodes == LabelTree.imagenet().nodes:
        yield "The label tree is not the authors'."
    if manifest.adviser().identity.model != PAPER_MODEL:
        yield f"The model is {manifest.adviser().identity.model}, not {PAPER_MODEL}."
    if (held_out := manifest.provenance["held_out_photos"]) != PAPER_HELD_OUT:
        yield f"Stimuli come from {held_out:,} held-out photos, not {PAPER_HELD_OUT:,}."
    if not reviewed(study).issuperset(materials.stimuli):
        yield "Not every stimulus has been reviewed."
    if not manifest.label_pictures:
        yield "Labels have no pictures."
    for section in ("stimuli", "study", "trials"):
        paper = dict(getattr(PAPER, section))
        for name, value in getattr(design, section):
            if name not in UNCOMPARED and value != paper[name]:
                values = {"own": toml_value(value), "paper": toml_value(paper[name])}
                yield phrase("{it} is {own}, not {paper}.", it=named(f"{section}.{name}"), **values)
    if design.study.translation or design.study.sentences:
        yield "Participants' pages have a wording of the study's own."
    if design.phases:
        yield "The trials come in phases, each balanced over the cells."
    if design.questionnaires != PAPER.questionnaires:
        yield "The questionnaires are not the paper's."
    for condition in design.conditions:
        if condition.model_copy(update={"name": condition.name.lower()}) not in PAPER_CONDITIONS:
            own = condition.model_dump(exclude={"name"}, exclude_defaults=True)
            own |= {"instructions": "…"} if condition.instructions else {}
            given = [f"{name} = {toml_value(value)}" for name, value in own.items()]
            yield f'The condition "{condition.name}" is not the paper\'s: {", ".join(given)}.'
    names = {condition.name.lower() for condition in design.conditions}
    if absent := [condition.name for condition in PAPER_CONDITIONS if condition.name not in names]:
        yield f"These conditions of the paper are left out: {', '.join(absent)}."
