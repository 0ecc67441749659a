import io
import re
import zipfile
from datetime import timedelta

from django.utils import timezone

from labeling_study.console.monitor import Monitor
from labeling_study.studies.privacy.erasure import exclude, withdraw
from tests.labeling_study.conftest import SHORT
from tests.labeling_study.visitor import from_prolific


def test_the_monitor_counts_each_status_and_where_people_stopped(short_study, researcher):
    study = short_study
    done, _, gone, excluded, erased = (
        from_prolific(study, name).go_to(page)
        for name, page in zip("abcde", ["complete", *["trials-1"] * 4], strict=True)
    )
    gone.answer(1)
    study.participants.filter(number=3).update(last_seen_at=timezone.now() - timedelta(hours=1))
    people = f"/console/s/{study.slug}/monitor/"
    researcher.post(f"{people}real/4/", {"action": "exclude", "reason": "=Bot"})
    researcher.post(f"{people}real/5/", {"action": "withdraw", "confirm": "P0004"})
    assert not erased.record.withdrawn_at
    researcher.post(f"{people}real/5/", {"action": "withdraw", "confirm": "P0005"})
    monitor = Monitor(study, "real")
    assert monitor.counts["All"] == {"started": 5, "active": 2} | dict.fromkeys(
        ["dropped out", "withdrawn", "finished", "excluded", "to analyse"], 1
    )
    assert {place: sum(n) for place, n in monitor.dropouts.items()} == {
        "trials-1, with 1 answered": 1
    }
    assert monitor.seconds_per_trial["4"][monitor.arms.index(done.record.arm)] == 5
    assert re.search(r"Money owed</dt><dd>\$5\.00", researcher.get(people).text)
    assert researcher.post(people, {"who": " D "}).url == f"{people}real/{excluded.record.number}/"

    download = researcher.get(f"/console/s/{study.slug}/data/export.zip")
    with zipfile.ZipFile(io.BytesIO(download.getvalue())) as archive:
        assert b",'=Bot," in archive.read("participants.csv")
        assert "recruiter_ids.csv" not in archive.namelist()


def test_every_screen_and_the_export_count_the_same_finishers(make_study, researcher, export):
    study = make_study(f'{SHORT}[quality]\nexclude = ["comprehension"]')
    people = [from_prolific(study, name).go_to("complete").record for name in "abcd"]
    exclude(people[0], "NA")
    withdraw(people[1])
    study.participants.filter(number=3).update(comprehension_attempts=9)
    monitor = researcher.get(f"/console/s/{study}/monitor/?only=excluded").context
    assert {
        researcher.get("/console/").context["studies"][0][2],
        monitor["totals"]["finished"],
        researcher.get(f"/console/s/{study}/analysis/").context["finished"],
        sum(row["status"] == "finished" for row in export(study)["participants"]),
    } == {3}
    assert (monitor["totals"]["excluded"], monitor["totals"]["to analyse"]) == (2, 1)
    assert [row.summary.participant.code for row in monitor["shown"]] == ["P0001", "P0003"]
