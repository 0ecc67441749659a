"""The stored answers to questionnaires, as the console and the export show them."""

from collections import defaultdict
from collections.abc import Iterable

from labeling_study.studies.models import Participant, QuestionAnswer, Study
from labeling_study.studies.questionnaires.kinds import Question
from labeling_study.studies.tasks import Step, task_of


def answers_by_question(participants: Iterable[Participant]) -> dict[int, dict[str, str]]:
    """Return each participant's answers by the question's name, under the participant's key."""
    answers: dict[int, dict[str, str]] = defaultdict(dict)
    rows = QuestionAnswer.objects.filter(participant__in=participants, trial=0)
    for owner, question, answer in rows.values_list("participant", "question", "answer"):
        answers[owner][question] = answer
    return answers


def questions_of(study: Study) -> dict[tuple[str, str], Question]:
    """Return the study's questions, by the names of the questionnaire and of the answer."""
    conditions = task_of(study).conditions(study)
    return {
        (questionnaire.name, name): question
        for questionnaire in task_of(study).questionnaires(study)
        for question in questionnaire.questions
        for name in question.answer_names(study, conditions)
    }


def personal_questions(study: Study) -> list[tuple[str, str]]:
    """Return the keys of `questions_of` whose answers describe a person, and so may name them."""
    once = {one.name for one in task_of(study).questionnaires(study) if one.when != "trial"}
    return [key for key, q in questions_of(study).items() if q.personal and key[0] in once]


def questionnaire_steps(participant: Participant) -> list[Step]:
    pages: dict[str, dict[str, object]] = defaultdict(dict)
    study = participant.study
    hidden = personal_questions(study) if study.is_anonymous(participant.cohort) else []
    for row in participant.question_answers.order_by("pk"):
        if (row.questionnaire, row.question) in hidden:
            continue
        question = f"{row.question}, trial {row.trial}" if row.trial else row.question
        pages[row.questionnaire][question] = row.answer or "(no answer)"
    return [Step(f"Questionnaire: {name}", name, None, facts) for name, facts in pages.items()]
