"""The counting task, as `studies` sees it."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling_study.counting.models import FINAL, SUMMARY, Round
from labeling_study.counting.results import export, quality
from labeling_study.counting.settings import MINUTES_PER_TRIAL, PAPER_ARMS, CountingFile, design_of
from labeling_study.counting.trials import failures
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.counting.trials.guesses import TRIALS, in_words
from labeling_study.counting.trials.pages import pages_for
from labeling_study.counting.trials.replies import check_server
from labeling_study.counting.trials.schedule import schedule_trials
from labeling_study.dialogues.task import DialogueTask
from labeling_study.studies.design.consent_text import time_needed
from labeling_study.studies.export.tables import Column
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.questionnaires.settings import Questionnaire
from labeling_study.studies.tasks import Step
from multi_round.columns import comparisons
from multi_round.shapes.scenes import HEIGHT, WIDTH

# What static/counting/trial.css needs around the picture, in CSS pixels.
ROOM_BESIDE, ROOM_ABOVE_AND_BELOW = 380, 120
BUILT_IN = "the built-in pixel counter"


class CountingTask(DialogueTask):
    name = TRIALS.task
    paper = "“Multi-Round Human–AI Collaboration with User-Specified Requirements”"
    settings_model = CountingFile
    participant_urls = "labeling_study.counting.urls"
    trials = TRIALS
    console_urls = "labeling_study.counting.researcher_pages"
    new_study_page = ("new_counting_study", "New counting study")
    event_kinds = {
        "look_lost": "This step's look was served, but not seen to its end on this page."
    }
    dialogue_conditions = staticmethod(conditions_of)
    ai_problems = staticmethod(failures.problems)
    prepare = staticmethod(schedule_trials)
    pages = staticmethod(pages_for)
    flags = staticmethod(quality.flag_rules)
    summaries = staticmethod(quality.summaries)
    tables = staticmethod(export.tables)

    def conditions(self, study: Study) -> list[str]:
        return [condition.name for condition in design_of(study).conditions]

    def warnings(self, study: Study) -> list[str]:
        is_paused = study.state == Study.State.PAUSED and bool(study.state_reason)
        return [study.state_reason] * is_paused + super().warnings(study)

    def simulation_cost(self, study: Study) -> str:
        if not (model := design_of(study).ai.model):
            return ""
        return (
            f"Simulated participants and previews call the vision model {model} twice in each "
            "trial, as real ones do. Its provider may charge you for that."
        )

    def questionnaires(self, study: Study) -> Sequence[Questionnaire]:
        return design_of(study).questionnaires

    def check(self, study: Study, design: Any) -> None:
        check_server(design)

    def smallest_window(self, study: Study) -> tuple[int, int]:
        return WIDTH + ROOM_BESIDE, HEIGHT + ROOM_ABOVE_AND_BELOW

    def summary(self, study: Study) -> str:
        design = design_of(study)
        arms = ", ".join(f"{c.name} ({c.harm:g}, {c.complementarity:g})" for c in design.conditions)
        return (
            f"Each participant counts shapes in {design.trials.count} pictures with "
            f"{design.ai.model or BUILT_IN}, in one of the arms {arms}."
        )

    def estimated_minutes(self, study: Study) -> int:
        return round(2 + MINUTES_PER_TRIAL * design_of(study).trials.count)

    def overview(self, study: Study) -> str:
        design, minutes = design_of(study), self.minutes(study)
        trials = design.trials
        task = ngettext(
            "You will glimpse %(count)s picture of shapes, and estimate how many there are "
            "together with an AI.",
            "You will glimpse %(count)s pictures of shapes, and estimate how many there are "
            "together with an AI.",
            trials.count,
        )
        sentences = [task % {"count": trials.count}, time_needed(minutes, trials.one_at_a_time)]
        base, bonus = design.study.base_pay, trials.bonus_per_correct
        pay = _("You earn %(pay)s for finishing.")
        if bonus:
            pay = _("You earn %(pay)s for finishing, and %(bonus)s for each correct answer.")
        if not study.names_base_pay:
            pay = _("You earn %(bonus)s for each correct answer.")
        pay %= {"pay": format_money(base, study), "bonus": format_money(bonus, study)}
        return " ".join(sentences + [pay] * study.pays)

    def differences(self, study: Study) -> list[str]:
        design, paper = design_of(study), CountingFile()
        trials = design.trials
        looks = trials.first_look_ms, trials.second_look_ms
        stated = {
            f"The AI is {design.ai.model or BUILT_IN}, with {design.ai.noise_share:.0%} of the "
            "pixels as noise. The paper's was a Gemini model, at a noise that it does not give.": 1,
            f"The step size is {trials.step:g}. The paper gives none.": 1,
            "The thresholds start from tuned values, not from 0.": trials.tuned_start,
            "A set that would be empty shows the likeliest count.": not trials.allow_empty,
            "No shape hides another.": 1,
            "People take part at the same time, which widens the bound.": not trials.one_at_a_time,
            "There is practice first.": trials.practice,
            "There are comprehension questions.": design.study.comprehension,
            f"There are {trials.count} trials, not 20.": trials.count != paper.trials.count,
            "The looks last {} and {} ms, not 1,000 and 500.".format(*looks): looks != (1000, 500),
            "Correct answers earn a bonus.": trials.bonus_per_correct,
            "The arms are not the paper's A, B and C.": design.conditions != PAPER_ARMS,
            "Counts are scored by log p, not by 1 − p.": trials.log_scale,
            "There are questionnaires.": design.questionnaires,
            f'The language is "{design.study.language}".': design.study.language != "en",
            "The quality rules are not those of C.3.": design.quality != paper.quality,
        }
        return [difference for difference, holds in stated.items() if holds]

    def provenance(self, study: Study) -> dict[str, Any]:
        ai = design_of(study).ai
        return {"model": ai.model or BUILT_IN, "noise": ai.noise_share}

    def analysis_plan(self, study: Study, difference: float | None) -> dict[str, Any]:
        arms = {arm.name: arm.model_dump() for arm in design_of(study).conditions}
        pairs = [(k, a, arms[a][k], b, arms[b][k]) for k, a, b in comparisons(arms)]
        plan = {"arms": [*arms.values()], "pairs": pairs}
        return super().analysis_plan(study, difference) | plan

    def erase(self, participant: Participant) -> None:
        participant.counts.all().delete()

    def steps(self, participant: Participant) -> list[Step]:
        steps = []
        begun = participant.counts.filter(looks_served__gt=0).order_by("position")
        for trial in begun.prefetch_related("rounds"):
            facts = {f"{trial.target.title()}s": f"{trial.truth} of {len(trial.shapes)} shapes"}
            facts |= dict(map(_fact, trial.played))
            place = [participant.study.slug, participant.key, trial.position]
            picture = reverse("counted_picture", args=place) if trial.step >= SUMMARY else None
            steps.append(Step(str(trial), trial.page, trial.number, facts, picture))
        return steps

    def participant_columns(self, study: Study) -> list[Column[Any]]:
        return export.PARTICIPANT_COLUMNS


def _fact(past: Round) -> tuple[str, str]:
    guess = f"{in_words(past.guess)}, in {past.response_ms / 1000:.1f} s"
    if past.number == FINAL:
        return "Final answer", guess
    look = past.look + (f", {past.exposure_ms:.0f} ms" if past.exposure_ms is not None else "")
    reply = past.ai_failure or in_words(past.reply) or "no count"
    return f"Round {past.number}", f"Look: {look}\nGuess: {guess}\nAI: {reply}"
