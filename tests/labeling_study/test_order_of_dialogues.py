"""Someone who knows when each person took part tries to tell whose rows are whose."""

import json
import zipfile
from collections import defaultdict
from itertools import permutations

import pytest

from labeling_study.dialogues import export as dialogues
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.payments.decisions import decide
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from multi_round import Policy, Thresholds
from study_analysis.analyze import analyze
from study_analysis.reporting import report
from tests.commands import run
from tests.host import read_csv
from tests.labeling_study.counting.conftest import make_counting  # noqa: F401
from tests.labeling_study.counting.counter import Counter
from tests.labeling_study.labeling.test_dialogues import TALK, propose, ranking
from tests.labeling_study.visitor import Visitor
from tests.study_analysis.reading import text_of

pytestmark = pytest.mark.usefixtures("transactional_db")
PEOPLE, TRIALS = 5, 2
ORDERS = 120
PLACE = ["update", "began_after", "harm_threshold", "complementarity_threshold"]


@pytest.fixture
def counted(make_counting):  # noqa: F811
    study = make_counting(f"count = {TRIALS}\npractice = 0", way="tuned_start = false")
    for number in range(PEOPLE):
        person = Counter(study)
        person.play()
        person.play(48 if number % 2 else None)
    return study, Policy(range(1, 51), 0.1, 0.5, allow_empty=False, log_scale=True)


@pytest.fixture
def labeled(load_design, few_bundle):
    config = '[study]\nconsent = "I agree."\nbase_pay = 0\n[trials]\nanswer = "buttons"\n'
    config += f"count = {TRIALS}\npractice = 0\nbonus_per_correct = 0\n{TALK}rounds = 1\n"
    config += "harm = 0.05\ncomplementarity = 0.1\ntuned_start = false\n"
    study = set_state(load_design(few_bundle, config), "open")
    for _ in range(PEOPLE):
        person = Visitor(study).consent().go_to("trials-1")
        for _ in range(TRIALS):
            order = ranking(person)
            person.record.trials.filter(position=person.due["position"]).update(true_label=order[6])
            propose(person, *order[4:])
            person.answer(order[5])
        person.go_to("complete")
    return study, Policy(range(7), 0.05, 0.1, allow_empty=False, log_scale=True)


def possible_orders(folder, policy, ignored=()):
    """Return the orders of the people in which playing their dialogues again fits every cell."""
    files = {path.stem: read_csv(path) for path in folder.glob("*.csv")}
    scores = {row["stimulus"]: row["probabilities"] for row in files.get("probabilities", ())}
    scores[None] = json.dumps([1] * len(policy.labels))
    answers = {(row["participant"], row["trial"]): row for row in files.get("responses", ())}
    rounds, own = defaultdict(list), defaultdict(list)
    for row in files["rounds"]:
        rounds[row["dialogue"]].append(row)
    for row in files["dialogues"]:
        own[row["participant"]].append(row)

    def fits(order):
        rows = [row for person in order for row in own[person]]
        now = Thresholds(*(float(rows[0][f"{kind}_start"]) for kind in Thresholds._fields))
        for update, row in enumerate(rows, start=1):
            *played, final = rounds[row["dialogue"]]
            proposals = [frozenset(json.loads(past["human_set"])) for past in played]
            chances = [past.get("probabilities") or scores[past.get("stimulus")] for past in played]
            replies = [
                policy.prediction_set(now, proposals[: n + 1], json.loads(one))
                for n, one in enumerate(chances)
            ]
            outcome, reply = policy.judge(proposals, replies, int(row["truth"])), replies[-1]
            expected = dict(zip(PLACE, (update, update - 1, *now), strict=True))
            expected |= outcome._asdict() | dict.fromkeys(("set_size", "display_size"), len(reply))
            expected |= dict.fromkeys(
                ("set_covers", "display_had_truth"), int(row["truth"]) in reply
            )
            expected |= {"chosen_from_display": json.loads(final["human_set"])[0] in reply}
            expected |= {"ai_set": reply, "shown_labels": reply}
            cells = answers.get((row["participant"], row["trial"]), {}) | played[-1] | row
            for name in expected.keys() - ignored:
                if (cell := cells.get(name)) and expected[name] != as_value(cell):
                    return False
            now = policy.updated(now, *outcome[:2])
        return True

    return [order for order in permutations(sorted(own)) if fits(order)]


def as_value(cell):
    return set(value) if isinstance(value := json.loads(cell), list) else value


@pytest.mark.parametrize("task", ["counted", "labeled"])
def test_the_order_is_found_in_a_full_export_but_in_no_package_and_not_without_the_ids(
    task, request, tmp_path
):
    study, policy = request.getfixturevalue(task)
    export_study(study, full := tmp_path / "full", ["real"])
    true_order = tuple(f"P{number:04d}" for number in range(1, PEOPLE + 1))
    assert possible_orders(full, policy) == [true_order]
    # To blank the updates and the thresholds would not be enough, and nor the sets too.
    assert true_order in (by_replies := possible_orders(full, policy, PLACE))
    assert len(by_replies) < ORDERS / 10
    sets = ["ai_set", "shown_labels", "set_size", "display_size"]
    assert len(possible_orders(full, policy, PLACE + sets)) < ORDERS / 2

    run("package", study, "--out", tmp_path / "package.zip")
    with zipfile.ZipFile(tmp_path / "package.zip") as zipped:
        zipped.extractall(tmp_path)
    if study.pays:
        decide(study, "real", range(1, PEOPLE + 1), "write_off")
    destroy_ids(set_state(study, "closed"))
    export_study(study, tmp_path / "scrubbed", ["real"])
    for folder in (tmp_path / "data", tmp_path / "scrubbed"):
        assert len(possible_orders(folder, policy)) == ORDERS
        for name in ("dialogues", "rounds"):
            people = [row["participant"] for row in read_csv(folder / f"{name}.csv")]
            assert people == sorted(people)
        rates = read_csv(folder / "error_rates.csv")
        assert [row["dialogues"] for row in rates] == [str(PEOPLE * TRIALS)] * 2


def test_neither_an_event_nor_the_console_gives_a_reply_without_the_ids(
    labeled, researcher, export
):
    study, _ = labeled
    for person in study.participants.all():
        person.events.create(kind="hover", page="trials-1", trial=1, detail={"label": 3})
    page = f"/console/s/{study}/monitor/real/"
    assert "AI: " in researcher.get(f"{page}1/").text
    destroy_ids(set_state(study, "closed"))
    text, files = researcher.get(f"{page}1001/").text, export(study)
    assert ("AI: " in text, "their trials are not shown" in text) == (False, True)
    assert {row["detail"] for row in files["events"]} == {""}
    assert {row["found_by"] for row in files["responses"]} == {"hidden"}


@pytest.mark.slow
def test_a_package_with_dialogues_beside_a_plain_condition_gives_the_same_estimates(
    load_design, few_bundle, tmp_path, monkeypatch
):
    config = f'[trials]\nanswer = "buttons"\ncount = 4\npractice = 0\n{TALK}rounds = 1\n'
    config += "harm = 0.05\ncomplementarity = 0.1\ntuned_start = false\n"
    config += '[[conditions]]\nname = "alone"\ndisplay = "none"\n'
    run("simulate", study := load_design(few_bundle, config), "--participants", 6)
    export_study(study, tmp_path / "full", ["simulated"])
    run("package", study, "--out", tmp_path / "package.zip")
    with zipfile.ZipFile(tmp_path / "package.zip") as zipped:
        zipped.extractall(tmp_path)
    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
    own, public = (
        analyze(tmp_path / n, tmp_path / f"{n}-out", quick=True) for n in ("full", "data")
    )
    assert len(public.overall.merge(own.overall)) == len(public.overall) > 0


@pytest.mark.slow
def test_a_study_with_no_usable_dialogue_still_has_its_error_rates(make_counting, tmp_path):  # noqa: F811
    Counter(study := make_counting("count = 1\npractice = 0")).play(response_ms=1)
    export_study(study, tmp_path / "export", ["real"])
    assert analyze(tmp_path / "export", tmp_path / "out").estimates["estimate"].isna().all()
    assert "| yes |" in text_of(tmp_path / "out")


def test_the_running_rates_have_a_row_only_after_enough_people(counted, export, monkeypatch):
    monkeypatch.setattr(dialogues, "PEOPLE_PER_ROW", 2)
    files = export(counted[0])
    errors = [int(row["harm_error"]) for row in files["dialogues"]]
    rows = [row for row in files["error_rates"] if row["kind"] == "harm"]
    # The fifth person is not left in a row of their own.
    assert [(int(row["dialogues"]), int(row["errors"])) for row in rows] == [
        (count, sum(errors[:count])) for count in (4, 10)
    ]
    assert 0 < sum(errors[:4]) < 10


@pytest.mark.slow
@pytest.mark.parametrize("task", ["counted", "labeled"])
def test_a_package_gives_the_same_error_rates_and_estimates(task, request, tmp_path, monkeypatch):
    study, _ = request.getfixturevalue(task)
    export_study(study, tmp_path / "full", ["real"])
    run("package", study, "--out", tmp_path / "package.zip")
    with zipfile.ZipFile(tmp_path / "package.zip") as zipped:
        zipped.extractall(tmp_path)
    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
    own, public = (
        analyze(tmp_path / n, tmp_path / f"{n}-out", quick=True) for n in ("full", "data")
    )
    for name, table in public.tables.items():
        assert len(table.merge(own.tables[name])) == len(table)
    name = {"counted": "estimates", "labeled": "dialogue_estimates"}[task]
    assert public.tables[name].equals(own.tables[name])
    (rates,) = own.folder.glob("error_rates_*.tex")
    assert (public.folder / rates.name).read_bytes() == rates.read_bytes()
    assert b"yes" in rates.read_bytes()
    assert "Left out: the paper’s Figure 4, because this export hides" in text_of(public.folder)
