import io
import re
import zipfile
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from labeling_study.console.monitor import Monitor
from labeling_study.studies import charts
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import StoredSummary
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
    assert monitor.counts[None] == {"started": 5, "active": 2} | dict.fromkeys(
        ["dropped out", "withdrawn", "finished", "excluded", "to analyse"], 1
    )
    assert monitor.dropouts == {"trials-1, with 1 answered": {gone.record.arm: 1}}
    # Each of the four trials took 5 seconds, which is the top of the axis.
    ((_, _, points),) = monitor.times_chart(by_arm=False).lines
    assert set(points.split()) == {"62.5,0.0", "187.5,0.0", "312.5,0.0", "437.5,0.0"}
    assert monitor.outcomes == {done.record.arm: (1, 100, 5)}
    assert re.search(r"Money owed</dt><dd>\$5\.00", researcher.get(people).text)
    assert researcher.post(people, {"who": " D "}).url == f"{people}real/{excluded.record.number}/"

    download = researcher.get(f"/console/s/{study.slug}/data/export.zip")
    with zipfile.ZipFile(io.BytesIO(download.getvalue())) as archive:
        assert b",'=Bot," in archive.read("participants.csv")
        assert "recruiter_ids.csv" not in archive.namelist()


def test_every_screen_and_the_export_count_the_same_finishers(make_study, researcher, export):
    study = make_study(f'{SHORT}[quality]\nexclude = ["comprehension"]')
    visitors = [from_prolific(study, name) for name in "abcd"]
    study.participants.filter(number=3).update(comprehension_attempts=9)
    people = [visitor.go_to("complete").record for visitor in visitors]
    exclude(people[0], "NA")
    withdraw(people[1])
    monitor = researcher.get(f"/console/s/{study}/monitor/?only=excluded").context
    assert {
        researcher.get("/console/").context["studies"][0][2],
        monitor["totals"]["finished"],
        researcher.get(f"/console/s/{study}/analysis/").context["finished"],
        sum(row["status"] == "finished" for row in export(study)["participants"]),
    } == {3}
    assert (monitor["totals"]["excluded"], monitor["totals"]["to analyse"]) == (2, 1)
    assert [person.code for person, *_ in monitor["people"]] == ["P0001", "P0003"]


def test_the_monitor_follows_new_answers_late_events_and_erasure(short_study, researcher):
    def row():
        (row,) = researcher.get(f"/console/s/{short_study}/monitor/").context["shown"]
        return row.answered, row.flags

    visitor = from_prolific(short_study, "a").go_to("trials-1")
    assert row() == (0, "")
    visitor.answer(1)
    assert row() == (1, "")
    visitor.go_to("complete")
    assert row() == (4, "")
    paste = {"token": "late-paste", "kind": "paste", "page": "trials-1", "trial": 4}
    visitor.api("events", {"events": [paste]})
    assert row() == (4, "outside_help")
    withdraw(visitor.record)
    assert (row(), StoredSummary.objects.exists()) == ((0, ""), False)


def test_outcomes_by_condition_are_hidden_until_asked_for_or_the_end(short_study, researcher):
    arm = from_prolific(short_study, "a").go_to("complete").record.arm

    def shown(query=""):
        page = researcher.get(f"/console/s/{short_study}/monitor/{query}")
        assert "style=" not in page.text
        lines = [name for name, *_ in page.context["times_chart"].lines]
        return "100.0%" in page.text, '<td class="n">$1.00' in page.text, arm in lines

    assert shown() == (False, False, False)
    assert shown("?outcomes=1") == (True, True, True)
    set_state(short_study, "closed")
    assert shown() == (True, True, True)


def test_charts_put_values_where_their_axes_say():
    chart = charts.LineChart(charts.from_one(2), [1, 2], {"a": [5, 20], "b": [10, float("nan")]})
    assert [label for _, label in chart.y_ticks] == ["0", "5", "10", "15", "20"]
    assert [set(points.split()) for *_, points in chart.lines] == [
        {"125.0,127.5", "375.0,0.0"},
        {"125.0,85.0"},
    ]
    evening = datetime(2026, 3, 4, 22, 40, tzinfo=UTC).timestamp()
    ticks = charts.over_time(evening, evening + 3 * 3600).ticks
    assert list(ticks.values()) == ["23:00", "05 Mar", "01:00"]
