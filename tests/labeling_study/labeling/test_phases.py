import json
import random
import tomllib
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
from pydantic import ValidationError

from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.phases import Dealer
from labeling_study.studies.design.settings_file import settings_text
from labeling_study.studies.enrolment.assignment import admit
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.models import Study
from labeling_study.studies.simulation.participants import simulate
from labeling_study.studies.tasks import task_of
from tests.bundles import make_advisers_bundle, make_candidate
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.visitor import preview

BUTTONS = 'questionnaires = []\n[trials]\nanswer = "buttons"\n'
ALONE = '[[conditions]]\nname = "alone"\ndisplay = "none"\n'
TOP = '[[conditions]]\nname = "top"\ndisplay = "top_k"\nk = 1\nfirst_answer = true\n'
PHASES = """
[[phases]]
name = "training"
count = 2
order = "fixed"
where = { Site = "NORTH" }
scored = false
feedback = true
instructions = "Learn **first**."
[[phases]]
name = "solo"
count = 2
advice = false
bonus_per_correct = 0.10
[[phases]]
name = "test"
count = 4
"""
SURE = """
[[questionnaires]]
name = "sure"
when = "trial"
questions = [{ name = "trust", text = "I trust <this>.", kind = "scale" }]
"""


@pytest.fixture(scope="module")
def animals(tmp_path_factory):
    return make_advisers_bundle(tmp_path_factory.mktemp("animals") / "bundle", item=("text",))


def phase(name, count, more=""):
    return f'[[phases]]\nname = "{name}"\ncount = {count}\n{more}\n'


def test_each_phase_has_its_own_items_advice_feedback_and_pay(load_design, animals, export):
    study = load_design(animals, BUTTONS + TOP + PHASES)
    person = preview(study, "top")
    assert all(words in person.client.get(person.url).text for words in ("2 of the", "$0.10 to"))
    assert "<strong>first</strong>" in person.go_to("ready-1").client.get(person.url).text
    person.go_to("trials-1").answer(0)
    assert person.answer(person.truth()).json()["trial"]["step_kind"] == "feedback"
    assert person.go_to("trials-2").record.bonus == 0
    assert (person.due["steps"], person.due["display"]) == (1, None)
    assert person.answer(person.truth()).json()["trial"]["step_kind"] == "answer"
    assert person.go_to("complete").record.bonus == Decimal("1.20")
    files = export(study)
    rows = files["responses"]
    assert [(r["phase"], r["scored"], r["advice_shown"]) for r in rows] == [
        *[("training", "0", "1")] * 2,
        *[("solo", "1", "0")] * 2,
        *[("test", "1", "1")] * 4,
    ]
    assert [row["stimulus"] for row in rows[:2]] == [
        s.id for s in sorted(animals.stimuli, key=lambda s: s.row) if s.row % 5 == 0
    ][:2]
    assert {(r["condition"], r["adviser"]) for r in rows} == {("top", "strong")}
    (practice,) = files["practice"]
    assert [*practice] == [*rows[0]]
    assert (practice["phase"], practice["scored"], practice["trial"]) == ("practice", "0", "")
    assert files["participants"][0]["n_answered"] == "6"


def test_each_block_runs_all_phases_after_its_practice(load_design, animals):
    after = SURE.replace('"trial"', '"Solo"')
    config = (
        f'[trials]\nanswer = "buttons"\n[study]\ndesign = "within"\n{ALONE}{TOP}{PHASES}{after}'
    )
    person = admit(load_design(animals, config), CohortToken("preview", "top+alone"), "key")
    trials = list(person.trials.order_by("position"))
    each = ["practice", "training", "solo", "test", "test"]
    assert [(t.condition, t.phase) for t in trials] == [
        (name, own) for name in ("top", "alone") for own in each
    ]
    assert len({t.candidate for t in trials if t.number}) == 8
    names = [page.name for page in pages_of(person)]
    assert [*dict.fromkeys(t.page for t in trials)] == [n for n in names if n[:4] in "tria prac"]
    assert names[names.index("sure") - 1] == "trials-5"


def test_interleaved_conditions_are_mixed_after_all_their_instructions(load_design, animals):
    config = f'{BUTTONS}count = 20\n[study]\ndesign = "interleaved"\n{ALONE}{TOP}'
    (person,) = simulate(load_design(animals, config), 1)
    assert [page.name for page in pages_of(person)][1:4] == ["display-1", "display-2", "practice-1"]
    order = [t.condition for t in person.trials.filter(kind="scored").order_by("position")]
    assert Counter(order) == {"alone": 10, "top": 10}
    assert sum(map(str.__ne__, order, order[1:])) > 3


@pytest.mark.parametrize("order", ["shuffled", "fixed"])
@pytest.mark.parametrize(("conditions", "count", "stock"), [("abcd", 16, 16), ("abc", 12, 24)])
def test_interleaved_items_meet_each_condition_equally_often(conditions, count, stock, order):
    stimuli = [make_candidate(f"s{n}", "all", row=n, factors={}) for n in range(stock)]
    listed = [{"name": name, "display": "none"} for name in conditions]
    design = StudyFile.model_validate(
        {
            "study": {"design": "interleaved"},
            "stimuli": {"sampling": "all"},
            "conditions": listed,
            "phases": [{"name": "only", "count": count, "order": order}],
        }
    )
    usage = {name: np.zeros(stock, int) for name in conditions}
    for person in range(24):
        dealt = Dealer(stimuli, design).deal(conditions, {"only": usage}, random.Random(person))
        for name, block in dealt["only"].items():
            usage[name][[s.row for s in block]] += 1
    met = np.array([*usage.values()])[:, : count if order == "fixed" else stock]
    assert abs(met - met.mean()).max() <= (count < met.shape[1])


def test_with_strata_a_phase_is_balanced_over_the_cells(make_study):
    study = make_study(phase("all", 8) + phase("clean", 4, 'where = { shift = "in" }'))
    trials = admit(study, CohortToken("real"), "key").trials.filter(kind="scored")
    levels = [(t.phase, t.stimulus.factors) for t in trials]
    cells = Counter((name, own["difficulty"], own["size"]) for name, own in levels)
    assert sorted(cells.values()) == [1] * 4 + [2] * 4
    assert {own["shift"] for name, own in levels if name == "clean"} == {"in"}


def test_a_narrow_phase_keeps_its_items_from_an_earlier_one(load_design, animals):
    north = sum(s.recorded["site"] == "north" for s in animals.stimuli)
    phases = phase("a", 40 - north) + phase("b", north, 'where = { site = "north" }')
    person = admit(load_design(animals, BUTTONS + ALONE + phases), CohortToken("preview"), "key")
    assert len({t.candidate for t in person.trials.filter(kind="scored")}) == 40


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[trials]\ncount = 4\n" + phase("a", 4), "trials.count must be left out"),
        *((phase(name, 4), "can't name a phase") for name in ("trial", "Practice", "after")),
        (phase("a", 4) + phase("A", 4), 'two phases are named "a"'),
        (phase("a", 4, "scored = false"), "Score at least one"),
        (phase("a", 4, "scored = false\nbonus_per_correct = 1"), "pays nothing"),
        (phase("a", 3) + '[study]\ndesign = "interleaved"', "shared equally among 4"),
        (phase("a", 30) + phase("b", 11), "only 10 stimuli are left"),
        (phase("a", 4, 'where = { town = "x" }'), "The stimuli have: site"),
        (phase("a", 4, 'where = { site = "east" }'), "The stimuli have: north, south"),
        (SURE.replace('"trial"', '"test"'), "Choose one of: before, after, trial"),
        (SURE + 'phases = ["a"]', "can list phases only"),
    ],
)
def test_phases_that_cannot_run_are_refused_with_the_reason(load_design, animals, config, cause):
    with pytest.raises((StudyError, ValidationError), match=cause):
        load_design(animals, config)


def test_questions_follow_the_answer_once_and_come_before_any_verdict(load_design, animals, export):
    config = f'[trials]\nanswer = "buttons"\ncount = 2\nfeedback = true\n{ALONE}{SURE}'
    person = preview(study := load_design(animals, config), "alone").go_to("trials-1")
    state = person.answer(person.truth()).json()
    assert (state["trial"]["step_kind"], state["earnings"]) == ("questions", None)
    assert "I trust &lt;this&gt;." in state["trial"]["fields"]
    assert "feedback" not in state["trial"]
    assert not person.go_on().json()["saved"]

    def reply(point):
        sent = {"position": 2, "answers": {"sure-answer_trust": point}}
        return person.api("questions", sent).json()

    assert "Choose an answer." in reply("9")["fields"]
    assert reply("4")["trial"]["step_kind"] == "feedback"
    assert not reply("2")["saved"]
    (row,) = export(study)["questionnaires"]
    assert (row["question"], row["answer"], row["trial"]) == ("trust", "4", "1")


def test_a_bonus_in_one_phase_alone_is_spoken_of(load_design, animals):
    unpaid = f"{BUTTONS}bonus_per_correct = 0\n[study]\nbase_pay = 0\n{ALONE}{phase('a', 2)}"
    assert not load_design(animals, unpaid).pays
    study = load_design(animals, unpaid + phase("b", 2, "bonus_per_correct = 0.5"))
    assert study.pays
    assert "from $0.00 to $0.50" in task_of(study).overview(study)


def test_a_bonus_from_several_rates_is_rounded_once(load_design, animals, export):
    rates = {"a": Decimal("0.07"), "b": Decimal("0.13")}
    phases = "".join(phase(name, 3, f"bonus_per_correct = {rate}") for name, rate in rates.items())
    study = load_design(animals, BUTTONS.replace("buttons", "probabilities") + ALONE + phases)
    person = preview(study, "alone").go_to("display-1")
    (ready,) = (page for page in pages_of(person.record) if page.name == "ready-2")
    assert "a bonus of up to $0.13" in ready.context["phase_reward"]()
    list(simulate(study, 1))
    files, earned = export(study, ["simulated"]), Decimal(0)
    for row in files["responses"]:
        shares = json.loads(row["probabilities"], parse_float=Decimal)
        errors = (p - (label == int(row["true_label"])) for label, p in enumerate(shares))
        earned += rates[row["phase"]] * (1 - sum(error**2 for error in errors) / 2)
    assert Decimal(files["participants"][0]["bonus"]) == round(earned, 2) != earned


def test_a_new_study_tells_the_accuracy_as_dealt_and_a_stored_one_keeps_its_own(
    load_design, animals
):
    shown = '[[conditions]]\nname = "weak"\ndisplay = "top_k"\nk = 1\nadviser = "weak"\n'
    phases = phase("a", 5, 'order = "fixed"') + phase("b", 9, "advice = false")
    study = load_design(animals, f"{BUTTONS}{shown}tell_accuracy = true\n{phases}")
    first = sorted(s.row for s in animals.stimuli)[:5]
    dealt, held_out = 20 * sum(row % 2 == 0 for row in first), 50
    assert dealt != held_out
    assert f" {dealt}% of" in json.dumps(task_of(study).description(study)["told"])
    del study.settings["trials"]["told_accuracy"]
    Study.objects.filter(pk=study.pk).update(settings=study.settings, revision="older")
    study = Study.objects.get(pk=study.pk)
    assert f" {held_out}% of" in json.dumps(task_of(study).description(study)["told"])


def test_the_review_gives_each_adviser_s_accuracy_as_dealt(load_design, animals, researcher):
    study = load_design(animals, BUTTONS + ALONE + phase("a", 4, 'where = { site = "north" }'))
    # The strong adviser is wrong only where the row leaves 1 over 5, and north leaves 0.
    page = researcher.get(f"/console/s/{study}/review/", follow=True)
    assert "100% of the time for strong" in page.text


def test_a_set_s_promise_gives_way_to_what_an_uneven_mix_really_holds(load_design, animals):
    shown = '[[conditions]]\nname = "set"\ndisplay = "set"\nadviser = "weak"\n'
    study = load_design(animals, BUTTONS + shown + phase("a", 20, 'order = "fixed"'))
    kind, first = animals.manifest.set_kind(), sorted(animals.stimuli, key=lambda s: s.row)[:20]
    held = sum(s.true_label in animals.set_labels(s, kind, "weak") for s in first)
    said = " ".join(task_of(study).description(study)["told"]["set"])
    assert f"label {5 * held}% of the time" in said
    assert "at least" not in said


def test_phases_are_edited_in_the_settings_and_written_to_a_file(load_design, animals, researcher):
    study = load_design(animals, f'[trials]\nanswer = "buttons"\nfeedback = true\n{TOP}{SURE}')
    tab = Tab(researcher, study).edit("add phases")
    assert not tab.save(phases__0__count="4", phases__0__where="site: north", trials__count="4")
    assert "must be left out" in tab.problems[0]
    assert tab.save(trials__count="", phases__0__instructions="Look *closely*.")
    tab = Tab(researcher, study).edit("add phases")
    assert tab.save(phases__1__count="2", phases__1__feedback="off")
    design = Study.objects.get(pk=study.pk).materials.design
    assert [(p.where, p.feedback) for p in design.all_phases] == [
        ({"site": "north"}, True),
        ({}, False),
    ]
    previews = " ".join(Tab(researcher, study).previews.values())
    assert all(words in previews for words in ("<em>closely</em>", "I trust &lt;this&gt;."))
    assert StudyFile.model_validate(tomllib.loads(settings_text(design))).phases == design.phases
