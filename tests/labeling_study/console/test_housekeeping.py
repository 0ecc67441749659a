import pytest
from django.conf import settings

from labeling_study.backups.databases import stored_models
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.studies.design.lifecycle import copy_study, set_state
from labeling_study.studies.enrolment.prolific import was_in_a_pilot
from labeling_study.studies.models import Study
from labeling_study.studies.payments import batches
from labeling_study.studies.privacy import deletion
from tests.commands import run
from tests.labeling_study.payer import accept
from tests.labeling_study.visitor import from_prolific


@pytest.fixture
def manage(researcher):
    """Send a form of the Manage page, and return what the console then says."""

    def send(study, **form):
        page = researcher.post(f"/console/s/{study}/manage/", form, follow=True)
        return " ".join(map(str, page.context["messages"]))

    return send


def pay_everyone(study):
    accept(study, 1, 2)
    for kind in ("approval", "bonus"):
        batches.mark_paid(batches.make_batch(study, "real", kind))


def test_a_study_is_renamed_and_archived_without_touching_its_link(study, researcher, manage):
    other = copy_study(study, "other")
    assert "listed as Pilot <1>" in manage(study, name=" Pilot  <1> ")
    assert "Another study" in manage(other, name="pilot <1>")
    manage(study, archive="yes")
    listing = researcher.get("/console/")
    assert [[s.listed_as for s, *_ in listing.context[n]] for n in ("studies", "archived")] == [
        ["other"],
        ["Pilot <1>"],
    ]
    assert "Pilot &lt;1&gt;" in listing.text
    assert Study.named(study.slug).state == "closed"
    assert not set_state(study, "open").is_archived


def test_a_study_is_deleted_only_by_name_and_once_nobody_is_owed(short_study, manage, researcher):
    study, visitor = short_study, from_prolific(short_study, "a")
    assert "Close the study first" in manage(study, delete=study.slug)
    set_state(study, "closed")
    assert "still taking part" in manage(study, delete=study.slug)
    visitor.go_to("complete")
    assert "still owed $5.00" in manage(study, delete=study.slug)
    accept(study, 1)
    batches.mark_paid(batches.make_batch(study, "real", "approval"))
    bonuses = batches.make_batch(study, "real", "bonus")
    assert "still owed $1.00" in manage(study, delete=study.slug)
    batches.mark_paid(bonuses)
    assert "Type study0 to confirm" in manage(study, delete="study")
    (results := analysis_folder(study.token, "real")).mkdir()
    assert "is deleted" in manage(study, delete=" Study0 ")
    assert {m.__name__ for m in stored_models() if m.objects.exists()} == {"User", "ConsentText"}
    assert not results.exists()
    assert "may have been deleted" in researcher.get(f"/console/s/{study}/").text
    (record,) = settings.HOME.glob(f"records/{study.token}*")
    assert "key_digest" not in record.read_text()


def test_no_restore_undoes_a_deletion_and_copies_still_refuse_its_people(
    short_study, manage, backups_allowed, tmp_path, monkeypatch
):
    monkeypatch.setattr(deletion, "PEOPLE_AT_ONCE", 1)
    from_prolific(pilot := short_study, "a").go_to("complete")
    copy_study(copy_study(pilot, "second"), "main")
    run("backup", "--out", backup := tmp_path / "backup.zip")
    from_prolific(pilot, "b").go_to("complete")
    pay_everyone(set_state(pilot, "closed"))

    def refused():
        return [name for name in "abc" if was_in_a_pilot(Study.named("main"), name)]

    for slug in (pilot.slug, "second"):
        assert "is deleted" in manage(slug, delete=slug)
        assert refused() == ["a", "b"]
    assert "study0: deleted again" in run("restore", backup, "--replace")
    assert (Study.objects.get().slug, refused()) == ("main", ["a", "b"])
    assert (bundle := Study.named("main").materials.bundle.folder).exists()
    deletion.delete_study(Study.named("main"))
    assert not bundle.exists()
    assert "main: deleted again" in run("restore", backup)
    assert not bundle.exists()
    (settings.HOME / "records" / f"{pilot.token}.json").unlink()
    assert "Payments are on hold" in run("restore", backup, "--replace")
    assert Study.named(pilot.slug).participants.count() == 1
    assert bundle.exists()


def test_a_deletion_that_is_cut_off_owes_nobody_and_can_be_repeated(
    short_study, manage, monkeypatch
):
    for name in "ab":
        from_prolific(short_study, name).go_to("complete")
    pay_everyone(study := set_state(short_study, "closed"))
    with monkeypatch.context() as patched:
        patched.setattr(deletion, "PEOPLE_AT_ONCE", 1)
        patched.setattr(deletion, "delete_rows", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            deletion.delete_study(study)
    assert study.participants.count() == 1
    assert Study.named(study.slug).unchecked_since
    assert "is deleted" in manage(study, delete=study.slug)
    deletion.delete_study(study)
