"""The pages of a counting study, in order."""

from labeling_study.counting.settings import design_of
from labeling_study.studies.design.settings import Question
from labeling_study.studies.flow.pages import ComprehensionPage, Page
from labeling_study.studies.models import Participant
from multi_round.shapes.scenes import COUNTS, HEIGHT, WIDTH

QUESTIONS = [
    Question(
        text="What do you count in each picture?",
        options=["All the shapes", "Only the kind of shape that is named", "The colours"],
        answer="Only the kind of shape that is named",
    ),
    Question(
        text="Must your final answer be one that the AI suggests?",
        options=["Yes", "No"],
        answer="No",
    ),
]


def pages_for(participant: Participant) -> list[Page]:
    design = design_of(participant.study)
    context = {
        "trials": design.trials,
        "seconds": [
            ms / 1000 for ms in (design.trials.first_look_ms, design.trials.second_look_ms)
        ],
        "picture": {"width": WIDTH, "height": HEIGHT},
        "max_count": COUNTS[-1],
    }
    pages = [Page("instructions", "Instructions", "counting/instructions.html", context)]
    if design.study.comprehension:
        questions, template = design.study.questions or QUESTIONS, "counting/comprehension.html"
        pages.append(
            ComprehensionPage("comprehension", "Instructions", template, context, questions)
        )
    if design.trials.practice:
        pages += [
            Page("practice", "Practice", "counting/trial.html", context, has_form=False),
            Page("ready", "Pictures", "counting/ready.html", context),
        ]
    trials = Page("trials", "Pictures", "counting/trial.html", context, has_form=False)
    return [*pages, trials]
