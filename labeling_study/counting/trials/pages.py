"""The pages of a counting study, in order."""

from django.utils.translation import gettext as _

from labeling_study.counting.settings import design_of
from labeling_study.studies.design.settings import Question
from labeling_study.studies.flow.pages import ComprehensionPage, Page
from labeling_study.studies.models import Participant
from labeling_study.studies.questionnaires.page import with_questionnaires
from multi_round.shapes.scenes import COUNTS, HEIGHT, WIDTH


def pages_for(participant: Participant) -> list[Page]:
    design = design_of(participant.study)
    context = {
        "trials": design.trials,
        "seconds": [design.trials.first_look_ms / 1000, design.trials.second_look_ms / 1000],
        "picture": {"width": WIDTH, "height": HEIGHT},
        "max_count": COUNTS[-1],
    }
    pages = [Page("instructions", _("Instructions"), "counting/instructions.html", context)]
    if design.study.comprehension:
        questions, template = design.study.questions or _questions(), "counting/comprehension.html"
        pages.append(
            ComprehensionPage("comprehension", _("Instructions"), template, context, questions)
        )
    if design.trials.practice:
        pages += [
            Page("practice", _("Practice"), "counting/trial.html", context, has_form=False),
            Page("ready", _("Pictures"), "counting/ready.html", context),
        ]
    trials = Page("trials", _("Pictures"), "counting/trial.html", context, has_form=False)
    return with_questionnaires(participant, [*pages, trials])


def _questions() -> list[Question]:
    named, no = _("Only the kind of shape that is named"), _("No")
    return [
        Question(
            text=_("What do you count in each picture?"),
            options=[_("All the shapes"), named, _("The colours")],
            answer=named,
        ),
        Question(
            text=_("Must your final answer be one that the AI suggests?"),
            options=[_("Yes"), no],
            answer=no,
        ),
    ]
