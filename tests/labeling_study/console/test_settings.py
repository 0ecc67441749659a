import re
from datetime import timedelta

import pytest
from pydantic_core import to_jsonable_python

from labeling_study.console.settings_form.controls import Rows, Table, control_for
from labeling_study.console.settings_form.parts import parts_of
from labeling_study.studies.design.lifecycle import copy_study
from labeling_study.studies.design.marks import settings_of as declared_in
from labeling_study.studies.design.marks import settings_within
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.tasks import TASKS
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.visitor import Visitor, preview


def settings_of(study):
    return Study.objects.get(pk=study.pk).settings


AWKWARD = """
[study]
title = "Two\\nlines"
consent = "\\n A\\r\\n\\n</textarea><b>"
questions = [{ text = "é?", options = ["\\"", " b"], answer = " b" }]
sentences = [{ english = "Welcome", text = "Hi" }]
[trials]
bonus_per_correct = 0.1
[quality]
exclude = ["away", "too_fast"]
"""


def test_saving_the_settings_unchanged_changes_nothing_and_shows_no_toml(make_study, researcher):
    tab = Tab(researcher, study := make_study(AWKWARD))
    without_addresses = re.sub(r'href="[^"]*"', "", tab.text)
    assert not re.search(r"toml|\[\{|\w = ", without_addresses, re.IGNORECASE)
    assert tab.save()
    assert settings_of(study) == study.settings


def test_a_picture_s_data_is_kept_out_of_the_box_and_goes_with_its_mark(make_study, researcher):
    data = "\n\n[picture-a1]: data:image/webp;base64,AAAA"
    study = make_study(f'[study]\nconsent = """Ours. ![A map][picture-a1]{data}"""')
    assert "[picture-a1]</textarea>" in (tab := Tab(researcher, study)).text
    assert tab.save()
    assert settings_of(study) == study.settings
    assert tab.save(study__consent=f"Ours.{data}")
    assert settings_of(study)["study"]["consent"] == "Ours."


def test_the_first_phase_takes_the_number_of_trials_and_the_last_gives_it_back(
    load_design, few_bundle, researcher
):
    study = load_design(few_bundle, "[trials]\ncount = 2")
    tab = Tab(researcher, study).edit("add phases")
    assert tab.save(phases__0__name="Warm up", questionnaires__0__name="Last thoughts")
    saved = settings_of(study)
    assert [(phase["name"], phase["count"]) for phase in saved["phases"]] == [("warm_up", 2)]
    assert (saved["trials"]["count"], saved["questionnaires"][0]["name"]) == (None, "Last_thoughts")
    assert Tab(researcher, study).edit("remove phases.0").save()
    assert (settings_of(study)["trials"]["count"], settings_of(study)["phases"]) == (2, [])


def every_setting(task):
    for name, declared in declared_in(task.settings_model):
        yield name, declared
        yield from ((f"{name}.{key}", inner) for key, inner in settings_within(declared))


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_no_setting_falls_back_to_its_code_name(task):
    titles = [(name, declared.title) for name, declared in every_setting(task)]
    assert len(titles) > 50
    assert [name for name, title in titles if not title or "_" in title] == []


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_every_declared_default_is_read_back_from_its_control(task, study, researcher):
    form = Tab(researcher, study).form
    for name, declared in every_setting(task):
        control = control_for(form, name, declared)
        if not (declared.is_required() or isinstance(control, Table | Rows)):
            default = to_jsonable_python(declared.default)
            read = control.fill(control.fill(default).typed).value()
            assert to_jsonable_python(read) == default, name


def test_every_setting_is_on_one_page(study, researcher):
    form = Tab(researcher, study).form
    shown = [field.name for part in parts_of(form) for field in part.up_front + part.more]
    assert sorted(shown) == sorted(form.fields)


def test_what_people_type_and_paste_is_accepted(study, researcher):
    assert Tab(researcher, study).save(
        study__base_pay=" $5",
        trials__bonus_per_correct="0,5 $",
        quality__most_away="30 %",
        study__minutes="7,5",
        recruiting__completion_code="https://app.prolific.com/submissions/complete?cc=C1A2B3C4 ",
    )
    saved = Study.objects.get()
    assert (str(saved.general.base_pay), saved.general.minutes) == ("5.00", 7.5)
    assert saved.settings["trials"]["bonus_per_correct"] == "0.50"
    assert saved.settings["quality"]["most_away"] == 0.3
    assert saved.recruiting.completion_code == "C1A2B3C4"


def test_every_mistake_is_named_at_once_in_the_page_s_words(study, researcher):
    assert not (tab := Tab(researcher, study)).save(
        study__title="",
        study__base_pay="1.000",
        study__consent="consent.md",
        study__target_size="1,000",
        trials__bonus_per_correct="£1",
        trials__practice="51",
        trials__time_limit_seconds="50%",
        recruiting__completion_code="https://example.org/done",
        conditions__0__name="top+1",
        conditions__1__k="",
    )
    assert sorted(problem[:64] for problem in tab.problems) == [
        "Bonus for each correct answer: The study pays in $. Leave out £,",
        "Completion code: Enter a code of up to 40 letters and digits, or",
        "Condition 1, Name: Start with a letter, and use up to 30 letters",
        "Condition 2, Number of labels shown: Enter a whole number.",
        "Consent text: The console can't read consent.md, so paste its te",
        "Participants wanted: Type no separator between thousands.",
        "Pay for finishing: Enter an amount, such as 5.00.",
        "Practice trials: Enter at most 50.",
        "Study title: Fill this in.",
        "Time limit (seconds): Enter a number.",
    ]
    assert (tab.fields["study.base_pay"], settings_of(study)) == ("1.000", study.settings)


def test_a_design_that_the_bundle_can_t_serve_is_refused_at_its_field(study, researcher):
    assert not (tab := Tab(researcher, study)).save(trials__clean__easy_small="11")
    assert tab.problems == [
        "Trials with clean items: “Trials with clean items” asks for 11 easy, small stimuli, and "
        "there are 10. Lower it."
    ]


def test_a_condition_s_mistake_is_shown_at_its_row_and_names_no_command(study, researcher):
    assert not (tab := Tab(researcher, study)).save(conditions__3__alpha="0.4")
    assert tab.problems[0].startswith("Condition 4: In the condition")
    assert tab.problems[0].endswith("The Stimuli page says how to get others.")
    assert "build_stimuli" not in tab.text


def test_conditions_are_added_moved_and_removed_and_only_saving_stores_them(study, researcher):
    tab = Tab(researcher, study).edit("add conditions").edit("up conditions.4")
    tab.edit("remove conditions.1").edit("down conditions.0")
    # A set hides its scores by default, which the new display must not inherit from top-k.
    tab.edit(conditions__0__display="set", conditions__0__note="off", conditions__0__order="name")
    tab.edit(conditions__2__display="top_k")
    assert tab.problems == ["Condition 3, Number of labels shown: Enter a whole number."]
    tab.edit(conditions__2__k="3", part="conditions", open="conditions.2")
    assert "The AI’s top 3 predictions" in tab.preview
    assert tab.preview.count("<li><span>") == 3
    assert (settings_of(study), Participant.objects.count()) == (study.settings, 0)
    assert tab.save()
    first, *_ = conditions = settings_of(study)["conditions"]
    assert [c["name"] for c in conditions] == ["top10", "baseline", "condition5", "raps"]
    assert (first["display"], first["scores"], first["order"]) == ("set", False, "name")


def test_questions_are_rows_too_and_exclusion_rules_are_ticked(study, researcher):
    tab = Tab(researcher, study).edit("add study.questions").edit("add questionnaires")
    tab.edit(
        quality__exclude=["too_fast", "same_answer"],
        part="questionnaires",
        study__questions__0__text="May you <search>?",
        study__questions__0__options="Yes\r\n\r\nNo ",
        study__questions__0__answer="No",
        questionnaires__1__questions__0__text="I trusted it.",
        questionnaires__1__questions__0__points="7",
        open="questionnaires.1",
    )
    assert tab.preview.count('type="radio"') == 7
    assert "May you &lt;search&gt;?" in tab.edit(part="instructions").preview
    assert tab.save()
    saved = settings_of(study)
    assert saved["study"]["questions"][0]["options"] == ["Yes", "No"]
    assert saved["quality"]["exclude"] == ["too_fast", "same_answer"]
    assert [q["name"] for q in saved["questionnaires"]] == ["survey", "questionnaire2"]


NAMED = """
conditions = [
  { name = "alone", display = "none" },
  { name = "top1", display = "top_k", k = 1 },
  { name = "raps", display = "set" },
]
[[questionnaires]]
name = "trust"
conditions = ["RAPS", "top1"]
questions = [{ name = "sure", text = "I trust it.", kind = "scale" }]
[analysis]
reference = "top1"
contrasts = [{ name = "H1", outcome = "trust", condition = "raps", reference = "top1" }]
conditions = [{ name = "raps", title = "Sets" }]
"""


def test_a_new_name_carries_through_to_wherever_the_old_one_stood(make_study, researcher):
    tab = Tab(researcher, study := make_study(NAMED))
    tab.edit("up conditions.2", conditions__2__name="top1", conditions__1__name="raps")
    tab.edit(conditions__1__name=" Prediction  set", questionnaires__0__name="faith")
    assert tab.options("questionnaires.0.conditions")[1:] == ["Prediction set", "raps"]
    assert tab.save()
    saved = Study.objects.get().materials.design
    assert [condition.name for condition in saved.conditions] == ["alone", "Prediction set", "raps"]
    assert saved.questionnaires[0].conditions == ["Prediction set", "raps"]
    plan, (contrast,) = saved.analysis, saved.analysis.contrasts
    assert (plan.reference, plan.conditions[0].name) == ("raps", "Prediction set")
    assert (contrast.outcome, contrast.condition, contrast.reference) == (
        "faith",
        "Prediction set",
        "raps",
    )
    assert "Prediction set" in researcher.get(f"/console/s/{study}/monitor/").text


def test_removing_a_condition_never_gives_its_questionnaire_to_everyone(make_study, researcher):
    config = NAMED.partition("[analysis]")[0].replace(', "top1"]', "]")
    tab = Tab(researcher, make_study(config)).edit("remove conditions.2")
    assert tab.options("questionnaires.0.conditions") == ["alone", "top1", "RAPS (not available)"]
    assert not tab.save()
    assert 'data-focus="id_questionnaires.0.conditions"' in tab.text
    assert tab.save(questionnaires__0__conditions=["top1"])


def test_a_name_that_is_taken_opens_its_row(study, researcher):
    assert not (tab := Tab(researcher, study)).save(conditions__2__name="Baseline")
    assert tab.problems == ['Condition 3, Name: Two conditions are named "baseline".']
    assert 'data-focus="id_conditions.2.name"' in tab.text
    assert not tab.save(conditions__2__name="First answer")
    assert 'has its own "first answer"' in tab.problems[0]


def test_the_sentences_to_translate_can_be_downloaded_and_pasted(study, researcher):
    tab = Tab(researcher, study).edit(study__language="fr")
    link = re.search(r'href="([^"]+sentences.po[^"]+)"', tab.text)[1]
    blank = researcher.get(link).getvalue().decode()
    french = blank.replace('msgid "Welcome"\nmsgstr ""', 'msgid "Welcome"\nmsgstr "Bienvenue"')
    assert "Bienvenue" in tab.edit(study__translation=french, part="language").preview
    assert researcher.get(link + "?!").status_code == 404


def test_a_copy_of_a_row_has_its_settings_and_a_name_of_its_own(make_study, researcher):
    study = make_study(NAMED)
    assert Tab(researcher, study).edit("copy conditions.1").save()
    _, first, _, copy = (saved := settings_of(study))["conditions"]
    assert copy == first | {"name": "condition4"}
    assert saved["questionnaires"] == study.settings["questionnaires"]


def test_a_question_takes_and_gives_up_the_name_that_its_kind_fixes(study, researcher):
    tab = Tab(researcher, study).edit(questionnaires__0__questions__1__kind="scale")
    assert tab.fields["questionnaires.0.questions.1.name"] == "question2"
    assert tab.edit(questionnaires__0__questions__1__kind="strategy").save()
    assert settings_of(study) == study.settings


def test_lists_offer_only_what_the_stimuli_hold(study, researcher):
    tab = Tab(researcher, study)
    assert tab.options("conditions.3.alpha") == ["As the stimuli were built", "0.05", "0.2"]
    assert "The adviser’s labels" not in tab.options("conditions.3.display")
    assert tab.options("conditions.3.adviser") == tab.options("conditions.3.explanations") == []


def test_no_page_sends_the_researcher_to_a_command(study, researcher):
    tab = Tab(researcher, study)
    assert not tab.save(trials__practice="40")
    pages = ["", "login/", "accounts/", f"s/{study}/", f"s/{study}/monitor/", "s/missing/"]
    for text in [tab.text, *(researcher.get(f"/console/{page}").text for page in pages)]:
        assert not re.search(r"labeling-study [a-z]|build_stimuli|load_study| --[a-z]", text)


def test_the_checklist_counts_only_the_practice_items_that_are_used(make_study, researcher):
    for practice in (0, 1):
        study = make_study(f"[trials]\npractice = {practice}")
        assert len(study.materials.practice_ids) >= 1
        count = len(study.materials.stimuli) + practice
        assert f"of the {count} items in use" in researcher.get(f"/console/s/{study}/").text


def test_editing_rows_does_not_hide_that_another_tab_changed_them(study, researcher):
    first, second = Tab(researcher, study), Tab(researcher, study)
    assert first.edit("remove conditions.0").save()
    assert not second.edit("remove conditions.3").save()
    assert "changed in another tab" in second.problems[0]


def test_a_preset_sets_its_settings_and_then_refuses_a_change_to_them(study, researcher):
    assert Tab(researcher, study).save(preset="replication")
    assert settings_of(study)["trials"]["search"] == "plain"
    assert not (tab := Tab(researcher, study)).save(trials__search="ranked")
    assert "“Kind of search” is fixed by the replication preset" in tab.text
    assert tab.save(preset="default")
    assert settings_of(study)["trials"]["search"] == "ranked"


def test_a_frozen_study_takes_only_recruiting_settings(study, researcher):
    opened_before = Tab(researcher, study)
    Visitor(study).consent()
    assert not opened_before.save(study__base_pay="9")
    assert "The design is frozen" in opened_before.text
    assert Tab(researcher, study).save(study__base_pay="9", recruiting__completion_code="NEW")
    assert settings_of(study) == study.settings | {
        "recruiting": study.settings["recruiting"] | {"completion_code": "NEW"}
    }


def test_saves_from_two_tabs_are_merged(study, researcher):
    first, second = Tab(researcher, study), Tab(researcher, study)
    assert first.save(study__consent="Ours.", study__base_pay="5.50", study__comprehension="off")
    assert second.save(study__title="New", trials__confidence="on")
    stored = Study.objects.get().general
    assert (stored.consent, stored.base_pay, stored.comprehension) == ("Ours.", 5.5, False)
    assert (stored.title, settings_of(study)["trials"]["confidence"]) == ("New", True)


def test_one_setting_edited_in_two_tabs_is_refused_until_it_is_saved_again(study, researcher):
    first, second = Tab(researcher, study), Tab(researcher, study)
    assert first.save(study__title="First", study__base_pay="7")
    assert not second.save(study__title="Second")
    assert "changed in another tab" in second.text
    assert Study.objects.get().general.title == "First"
    assert second.save()
    assert (Study.objects.get().general.title, Study.objects.get().general.base_pay) == (
        "Second",
        7,
    )


def test_only_a_real_change_deletes_previews_and_it_asks_first(make_study, researcher):
    preview(study := make_study("[study]\nbase_pay = '5.50'"), "raps")
    assert Tab(researcher, study).save(study__base_pay="5.5")
    assert settings_of(study) == study.settings
    assert not (tab := Tab(researcher, study)).save(study__base_pay="6")
    assert "1 preview participant would be deleted" in tab.text
    assert (settings_of(study), Participant.objects.count()) == (study.settings, 1)
    assert tab.save(delete_test_data="on")
    assert (Study.objects.get().general.base_pay, Participant.objects.count()) == (6, 0)


def test_the_promised_time_is_a_setting_with_the_pilot_s_median_beside_it(short_study, researcher):
    for minutes in (3, 5, 40):
        person = Visitor(short_study).consent().go_to("complete").record
        person.consented_at = person.finished_at - timedelta(minutes=minutes)
        person.save()
    tab = Tab(researcher, study := copy_study(short_study, "main"))
    assert "median of 3 pilot participants is <strong>5.0 minutes" in tab.text
    assert tab.save(study__minutes="6")
    assert "about 6 minutes" in researcher.get(CohortToken("preview").link(study)).text
    assert Tab(researcher, study).save(study__minutes="")
    assert "about 9 minutes" in researcher.get(CohortToken("preview").link(study)).text


def test_the_checklist_links_each_line_to_its_field_and_holds_back_opening(make_study, researcher):
    study = make_study("[recruiting]\nprolific = true\n[study]\nminutes = 40", is_open=False)

    def checks():
        return {c.title: c for c in researcher.get(f"/console/s/{study}/").context["checklist"]}

    before, tab = checks(), Tab(researcher, study)
    assert {title: check.status for title, check in before.items()} == {
        "Consent": "needed",
        "Completion code": "needed",
        "Codes for leaving": "advised",
        "Pay per hour": "advised",
        "Review": "advised",
    }
    assert "$6.00 before bonuses: $4.00 for the 40 minutes" in before["Pay per hour"].text
    assert before.pop("Review").link == f"/console/s/{study}/review/"
    assert all(f'id="{check.link.split("#")[1]}"' in tab.text for check in before.values())
    assert tab.save(study__consent="Ours.", recruiting__completion_code="C", study__base_pay="$6")
    assert [check.status for check in checks().values()] == ["done"] * 3 + ["advised"] * 2
