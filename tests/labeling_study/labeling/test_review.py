import re
from collections import Counter

import pytest
from django.urls import reverse

from labeling_study.errors import StudyError
from labeling_study.labeling.design.loading import load_study
from labeling_study.labeling.design.review import decide, swap_label_picture
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Materials
from labeling_study.studies.design.lifecycle import change_settings, copy_study
from stimuli_pipeline.bundle import select_stimuli
from tests.bundles import checksum_of, make_candidate, make_pool
from tests.labeling_study.visitor import Visitor, preview

FIRST, SECOND, THIRD, FOURTH = (f"snow-hard-large-{number}" for number in range(4))


def in_use(study):
    return [
        name for name in Materials.objects.get(study=study).stimuli if "snow-hard-large" in name
    ]


def test_the_next_candidate_steps_in_and_decisions_are_exported_and_copied(study, export):
    decide(study, SECOND, "keep", "", "ada")
    decide(study, FIRST, "reject", "wrong_label", "ada")
    assert in_use(study) == [SECOND, THIRD]
    decide(study, FIRST, "undo", "", "ada")
    assert in_use(study) == [FIRST, SECOND]
    decide(study, FIRST, "reject", "text_overlay", "ada")
    copy = copy_study(study, "copy")
    assert in_use(copy) == [SECOND, THIRD]
    assert [(row["subject"], row["verdict"], row["reason"]) for row in export(copy)["review"]] == [
        (SECOND, "keep", ""),
        (FIRST, "reject", "wrong_label"),
        (FIRST, "undo", ""),
        (FIRST, "reject", "text_overlay"),
    ]
    dealt = Counter(
        t.candidate for _ in range(4) for t in preview(study, "raps").record.trials.all()
    )
    assert (dealt[FIRST], dealt[THIRD] > 0) == (0, True)


def send(client, study, **fields):
    fields["bundle"] = study.materials.bundle_checksum
    return client.post(reverse("review", args=[study]), fields, follow=True)


def test_the_marked_are_rejected_and_the_rest_kept_but_not_one_that_steps_in(study, researcher):
    cards = researcher.get(reverse("review", args=[study])).context["cards"]
    marked = {card["candidate"].id: "" for card in cards} | {FIRST: "wrong_label"}
    for _ in range(2):
        lists = send(researcher, study, **marked).context["lists"]
        assert (lists["to review"], len(lists["kept"]), lists["rejected"]) == ([THIRD], 80, [FIRST])
        assert study.decisions.count() == 81
    send(researcher, study, **{THIRD: ""})
    page = researcher.get(reverse("review", args=[study]) + "?show=rejected").text
    assert f'name="undo" value="{FIRST}"' in page
    assert send(researcher, study, undo=FIRST).context["lists"]["to review"] == [FIRST]
    assert in_use(study) == [FIRST, SECOND]


def test_the_rest_of_all_pages_can_be_kept_but_not_those_of_other_stimuli(study, researcher):
    stale = researcher.post(
        reverse("review", args=[study]), {"all": "", "bundle": "0"}, follow=True
    )
    assert ("built again" in stale.text, study.decisions.count()) == (True, 0)
    assert "The review is done" in send(researcher, study, all="").text


def test_undo_restores_a_practice_item_and_leaves_other_rejections(db, few_bundle):
    study, (practice, *_) = draft_of(few_bundle, {"practice": 3}), few_bundle.manifest.practice
    decide(study, practice, "reject", "wrong_label", "ada")
    for name in Materials.objects.get(study=study).practice_ids:
        decide(study, name, "keep", "", "ada")
    decide(study, "item-1", "reject", "wrong_label", "ada")
    decide(study, practice, "undo", "", "ada")
    materials = Materials.objects.get(study=study)
    assert (practice in materials.practice_ids, "item-1" in materials.stimuli) == (True, False)


def test_a_preview_says_so_once_its_stimuli_or_settings_have_changed(study):
    dealt, other = preview(study, "raps"), preview(study, "top1")
    own, others = ({t.candidate for t in v.record.trials.all()} for v in (dealt, other))
    decide(study, min(own - others), "reject", "wrong_label", "ada")
    assert "This preview is out of date" in dealt.client.get(dealt.url).text
    assert other.client.get(other.url).status_code == 200
    design = study.materials.design
    change_settings(study, design.model_copy(update={"conditions": design.conditions[:1]}), True)
    for address in (other.url, other.link):
        assert "This preview is out of date" in other.client.get(address).text
    assert "leads nowhere" in other.client.get(f"/s/{study}/p/{'0' * 32}/").text


def test_a_rejection_that_leaves_a_gap_or_has_no_reason_is_refused(study):
    with pytest.raises(StudyError, match="reasons shown"):
        decide(study, FIRST, "reject", "ugly", "ada")
    for name in (FIRST, SECOND):
        decide(study, name, "reject", "small_multiples", "ada")
    with pytest.raises(StudyError, match="No candidate is left"):
        decide(study, THIRD, "reject", "small_multiples", "ada")
    assert (in_use(study), study.decisions.count()) == ([THIRD, FOURTH], 2)


def test_one_that_steps_in_takes_no_photo_from_a_kept_stimulus():
    small, large = "small", "large"
    candidates = [
        make_candidate("next", small, item_checksum=checksum_of("kept")),
        *(make_candidate(name, small) for name in ("after", "practice")),
        *(make_candidate(name, large) for name in ("kept", "spare")),
    ]
    stimuli, _ = select_stimuli(
        candidates, [make_pool(small, 1), make_pool(large, 1)], 1, keep={"kept"}
    )
    assert [stimulus.id for stimulus in stimuli] == ["after", "kept"]


def test_participants_see_a_swapped_label_picture_and_then_nothing_can_change(study, bundle):
    swap_label_picture(study, 7, 1, "ada")
    visitor = Visitor(study).consent()
    spare = (bundle.folder / "labels" / "spare.jpg").read_bytes()
    assert visitor.client.get(f"{visitor.url}labels/7/").content == spare
    with pytest.raises(StudyError, match="frozen"):
        swap_label_picture(study, 7, 0, "ada")
    with pytest.raises(StudyError, match="frozen"):
        decide(study, FIRST, "keep", "", "ada")


def draft_of(bundle, trials):
    design = StudyFile.model_validate({"trials": trials})
    return load_study(bundle.folder, "own", design)


def test_the_next_of_a_random_sample_steps_in_and_practice_stays_apart(db, few_bundle):
    study = draft_of(few_bundle, {"practice": 3})
    decide(study, "item-0", "reject", "wrong_label", "ada")
    decide(study, few_bundle.manifest.practice[0], "reject", "wrong_label", "ada")
    materials = Materials.objects.get(study=study)
    assert materials.stimuli == [f"item-{number}" for number in range(1, 29)]
    assert (
        len({*materials.practice_ids} - {*materials.stimuli, few_bundle.manifest.practice[0]}) == 3
    )


def test_a_text_is_shown_as_text_and_dropped_while_enough_are_left(db, text_bundle, admin_client):
    study = draft_of(text_bundle, {"count": 11})
    page = admin_client.get(reverse("review", args=["own"])).text
    assert "flat &amp; &lt;b&gt;bold" in page
    assert not re.search("<img[^>]*picture/|Table 3|small multiples", page)
    send(admin_client, study, **{"item-0": "wrong_label"})
    with pytest.raises(StudyError, match="too few stimuli would be left"):
        decide(study, "item-1", "reject", "wrong_label", "ada")
    assert Materials.objects.get(study=study).stimuli == [f"item-{n}" for n in range(1, 12)]
