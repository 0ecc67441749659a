import json
from base64 import b64decode
from collections import Counter as Tally
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from labeling_study.counting.models import Round
from labeling_study.counting.settings import CountingFile
from labeling_study.counting.trials.guesses import in_words
from labeling_study.dialogues.models import Stream, Update
from labeling_study.studies.design.lifecycle import change_settings
from labeling_study.studies.models import Participant
from labeling_study.studies.privacy.erasure import exclude, withdraw
from labeling_study.studies.tasks import task_of
from tests.labeling_study.counting.conftest import ONE_ARM
from tests.labeling_study.counting.counter import EXPOSURE, Counter
from tests.labeling_study.visitor import Visitor, at_once


def test_the_default_is_three_level_arms_of_twenty_trials_over_all_nine_cells(make_counting):
    study = make_counting("", "")
    people = [Counter(study).record for _ in range(6)]
    assert Tally(person.arm for person in people) == {"A": 2, "B": 2, "C": 2}
    cells = Tally(people[0].counts.exclude(number=None).values_list("bucket", "difficulty"))
    assert sorted(cells.values()) == [2] * 7 + [3] * 2


def test_each_look_is_one_png_served_once_and_only_when_due(make_counting):
    person = Counter(make_counting())
    early = [{"position": 1, "step": 2}, {"position": 2, "step": 1}]
    assert not any("item" in person.api("counting/looks", place).json() for place in early)
    place = person.place()
    looks = at_once(*[lambda: person.api("counting/looks", place)] * 4)
    (look,) = (look for look in looks if "item" in look.json())
    assert b64decode(look.json()["item"][0]["files"][0].partition(",")[2])[:4] == b"\x89PNG"
    assert look["Cache-Control"] == "no-store"
    person.guess(5)
    assert ["item" in person.look().json() for _ in range(2)] == [True, False]
    person.guess(5)
    assert "item" not in person.look().json()


def test_nothing_holds_the_true_count_before_the_final_answer(make_counting):
    person = Counter(make_counting())
    person.record.counts.update(truth=7777)
    picture = f"{person.url}counted/1/"
    for _ in range(2):
        told = person.guess(5).text + person.client.get(person.url).text
        assert not any(word in told for word in ("7777", "truth", "bucket", "difficult", "seed"))
        assert person.client.get(picture).status_code == 404
    person.record.counts.update(truth=6)
    assert person.guess(5).json()["trial"].items() >= {"truth": 6, "is_correct": True}.items()
    assert person.client.get(picture).status_code == 200


def test_a_final_answer_sent_many_times_at_once_updates_and_pays_once(make_counting):
    person = Counter(make_counting("count = 1\npractice = 0\nbonus_per_correct = 0.10"))
    low = min(48, person.truth())
    person.guess(low)
    person.guess(low)
    body = person.guess_for(low)
    at_once(*[lambda: person.api("counting/guesses", body)] * 6)
    assert (Round.objects.count(), Update.objects.count()) == (3, 1)
    assert person.record.bonus == Decimal("0.10")
    assert Stream.objects.get().thresholds == pytest.approx((0.09, 0))
    person.onward()
    assert person.record.status == "finished"


def test_people_who_finish_together_each_update_the_stream_and_keep_their_thresholds(make_counting):
    study = make_counting()
    people = [Counter(study) for _ in range(6)]
    for person in people * 2:
        person.guess(min(48, person.truth()))
    finals = [(person, person.guess_for(1)) for person in people]
    at_once(*[lambda p=p, body=body: p.api("counting/guesses", body) for p, body in finals])
    assert Stream.objects.get().thresholds == pytest.approx((6 * 0.09, 0))
    assert set(Update.objects.values_list("harm_threshold", "began_after")) == {(0, 0)}


def test_practice_previews_and_simulations_never_move_a_real_stream(make_counting):
    study = make_counting("count = 1\npractice = 1")
    for cohort in ("real", "preview", "simulated"):
        (person := Counter(study, cohort)).play()
        if cohort != "real":
            person.send()
            person.play()
    lengths = dict(Stream.objects.values_list("cohort", "length"))
    assert lengths == {"real": 0, "preview": 1, "simulated": 1}


def test_new_settings_start_the_simulated_streams_afresh(make_counting):
    Counter(study := make_counting(), "simulated").play()
    change_settings(
        study,
        CountingFile.model_validate(study.settings | {"trials": {"step": 0.2}}),
        delete_test_data=True,
    )
    assert not Stream.objects.exists()


def test_an_erased_or_excluded_person_s_updates_stay_and_an_abandoned_trial_makes_none(
    make_counting, export
):
    study = make_counting()
    erased, excluded, leaver = (Counter(study) for _ in range(3))
    erased.play()
    excluded.play()
    leaver.guess(3)
    withdraw(erased.record)
    exclude(excluded.record, "Too good")
    files = export(study)
    first, second = files["dialogues"]
    assert (first["harm_error"], first["participant"], first["truth"]) == ("1", "", "")
    assert (second["participant"], second["harm_threshold"][:4]) == ("P0002", "0.09")
    assert Tally(row["participant"] for row in files["rounds"]) == {"P0002": 3, "P0003": 1}
    described = {(row["file"], row["column"]) for row in files["codebook"]}
    assert all((f"{n}.csv", c) in described for n in ("dialogues", "rounds") for c in files[n][0])


def test_the_quality_rules_and_lost_looks_are_flagged(make_counting, export):
    study = make_counting(
        "count = 4\npractice = 0", ONE_ARM + '[quality]\nexclude = ["same_guess"]'
    )
    same, hasty = Counter(study), Counter(study)
    for _ in range(4):
        same.play(7)
    hasty.play(1, response_ms=499)
    hasty.play(2, exposure=None)
    hasty.play(3, exposure=EXPOSURE | {"was_hidden": True})
    hasty.play(4, response_ms=500)
    files = export(study)
    flags = [(row["flags"], row["excluded_by_protocol"]) for row in files["participants"]]
    assert flags == [("same_guess", "1"), ("too_fast lost_look", "0")]
    assert [row["too_fast"] + row["lost_look"] for row in files["dialogues"][4:]] == [
        "10",
        "01",
        "01",
        "00",
    ]
    assert [row["look"] for row in files["rounds"][15:21]] == [
        "lost",
        "lost",
        "",
        "hidden",
        "hidden",
        "",
    ]
    assert json.loads(files["rounds"][0]["human_set"]) == [7, 8, 9]


@pytest.mark.parametrize("wrong", [{"low": 0}, {"low": 49}, {"low": "3"}, {"response_ms": -1}])
def test_an_impossible_guess_is_refused(make_counting, wrong):
    person = Counter(make_counting())
    person.look()
    assert person.api("counting/guesses", person.guess_for(3) | wrong).status_code == 400


def test_one_at_a_time_hands_the_turn_on_in_order_and_past_someone_who_has_gone(make_counting):
    study = make_counting("count = 1\npractice = 0\none_at_a_time = true")
    first, second, third = (Counter(study) for _ in range(3))
    assert [p.due["step_kind"] for p in (third, second, first)] == ["queue", "queue", "look"]
    assert "item" not in second.look().json()
    first.play()
    assert [p.due["step_kind"] for p in (third, second)] == ["queue", "look"]
    second.guess(5)
    Participant.objects.filter(pk=second.record.pk).update(last_seen_at=study.idle_since(2))
    third.play()
    for _ in range(2):
        second.guess(5)
    assert list(Update.objects.order_by("number").values_list("began_after", flat=True)) == [0, 1]


def test_the_queue_tells_place_and_wait_and_moves_on_when_the_holder_leaves(make_counting):
    study = make_counting("count = 10\npractice = 0\none_at_a_time = true")
    slow_reader = Visitor(study).consent()
    holder, second, third = (Counter(study) for _ in range(3))
    slow_reader.send()
    assert [(p.due["ahead"], p.due["minutes"]) for p in (second, third)] == [(1, 7), (2, 13)]
    for _ in range(6):
        holder.play()
    for place, pk in enumerate(Round.objects.order_by("pk").values_list("pk", flat=True)):
        Round.objects.filter(pk=pk).update(saved_at=study.created_at + timedelta(minutes=place))
    assert second.due["minutes"] == 4 * 3

    holder.api("events", {"events": [], "leaving": True})
    # It was a reload, or a second tab.
    assert [p.due["step_kind"] for p in (second, holder, second)] == ["queue", "look", "queue"]
    holder.api("events", {"events": [], "leaving": True})
    a_minute_ago = timezone.now() - timedelta(minutes=1)
    Participant.objects.filter(pk=holder.record.pk).update(last_seen_at=a_minute_ago)
    assert second.due["step_kind"] == "look"
    # Once the next has been called the turn is theirs, though they have not pressed a button.
    assert [p.due["ahead"] for p in (holder, third)] == [1, 2]
    withdraw(second.record)
    assert [p.due["step_kind"] for p in (third, holder)] == ["queue", "look"]


def test_each_task_s_endpoints_and_pages_are_closed_to_the_other_s(
    make_counting, study, researcher
):
    counter, labeler = Counter(make_counting()), Visitor(study).consent()
    replies = [counter.api("trial"), counter.client.get(f"{counter.url}labels/")]
    replies += [
        labeler.api("counting/waits", {"position": 1}),
        researcher.get("/console/s/shapes0/review/"),
    ]
    assert [reply.status_code for reply in replies] == [404] * 4


def test_a_set_reads_sensibly_with_or_without_gaps():
    sets = [[4], [4, 5], [4, 5, 6], [3, 5, 6, 7, 8, 10, 11], [2, 3, 4, 9, 10, 11]]
    words = ["4", "4 or 5", "4 to 6", "3, 5 to 8, 10 or 11", "2 to 4 or 9 to 11"]
    assert [in_words(counts) for counts in sets] == words


def test_without_base_pay_only_the_bonus_is_named(make_counting):
    study = make_counting("bonus_per_correct = 0.1", "[study]\nbase_pay = 0")
    assert task_of(study).overview(study).endswith(". You earn $0.10 for each correct answer.")
    person = Visitor(study).consent()
    page = person.client.get(person.url).text
    assert "You earn <strong>$0.10</strong> for each final range" in page
