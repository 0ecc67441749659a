"""How a participant gives a label. To add a way, add it to `ANSWERS`, here and in form.js."""

from django.utils.translation import gettext as _

from labeling_study.errors import StudyError
from labeling_study.labeling.design.displays import Predictions
from labeling_study.labeling.design.settings import StudyFile, TrialSettings
from labeling_study.studies.design.settings import Question
from stimuli_pipeline.bundle import Bundle

# One for each digit and letter of a keyboard.
MAX_BUTTONS = 36


class AnswerKind:
    """A way to answer. Its templates are in templates/labeling/answers/, under its name.

    The first practice has the participant do the `lessons`, and the first that shows predictions
    the `prediction_lessons`.
    """

    lessons: tuple[str, ...] = ()
    prediction_lessons: tuple[str, ...] = ()

    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        """Return the width and height that the page's style sheet needs, in CSS pixels."""
        raise NotImplementedError

    def question(self, is_text: bool) -> Question:
        """Return the built-in comprehension question on how to answer."""
        raise NotImplementedError

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        """Raise `StudyError` if the study can't be answered in this way."""


class Search(AnswerKind):
    lessons = ("dropdown", "keyword")
    prediction_lessons = ("bottom_up",)

    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        return trials.picture_width + 524, trials.picture_height + 105

    def question(self, is_text: bool) -> Question:
        browse = _("Press Search, and look through the labels")
        skip = _("Skip the text") if is_text else _("Skip the picture")
        return Question(
            text=_("What can you do if you can’t think of a label’s name?"),
            options=[_("Submit a description in my own words"), browse, skip],
            answer=browse,
        )

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        for condition in design.conditions:
            if isinstance(condition, Predictions) and condition.other_button:
                raise StudyError(
                    f'The condition "{condition.name}" has other_button, which needs buttons. '
                    'Set trials.answer to "buttons", or leave other_button out.'
                )


class Buttons(AnswerKind):
    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        return 320, 270

    def question(self, is_text: bool) -> Question:
        one = _("Choose one label, and submit it")
        return Question(
            text=_("How do you give an answer?"),
            options=[_("Choose every label that might fit"), one, _("Write my own description")],
            answer=one,
        )

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        if len(bundle.tree) > MAX_BUTTONS:
            raise StudyError(
                f"The bundle has {len(bundle.tree):,} classes, and a page has room for "
                f'{MAX_BUTTONS} buttons. Set trials.answer to "search".'
            )


ANSWERS: dict[str, AnswerKind] = {"search": Search(), "buttons": Buttons()}


def answer_kind(design: StudyFile) -> AnswerKind:
    return ANSWERS[design.trials.answer]
