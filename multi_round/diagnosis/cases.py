"""Split a patient's evidence between the human and the AI, so that each needs the other."""

import json
import random
from collections.abc import Sequence

from multi_round.agents import View
from multi_round.conversation import Problem
from multi_round.diagnosis.ddxplus import VALUE_MARK, DDXPlus, Patient

QUESTION = "What is this patient's diagnosis?"


def as_problem(
    data: DDXPlus, patient: Patient, name: str, symptoms: int, ai_findings: int | None, seed: int
) -> Problem:
    """Show the human the age, the sex and the first `symptoms`, and show the AI other findings.

    The AI gets `ai_findings` of them, drawn at random, or all of them if that is None.
    """
    answers: dict[str, list[str]] = {}
    for finding in dict.fromkeys([patient.initial_evidence, *patient.evidences]):
        code, _, value = finding.partition(VALUE_MARK)
        if value != str(data.evidences[code].default_value):
            answers.setdefault(code, []).append(finding)
    first = [code for code in answers if not data.evidences[code].is_antecedent][:symptoms]
    others = [code for code in answers if code not in first]
    rng = random.Random(json.dumps([seed, patient]))
    drawn = rng.sample(others, len(others))[:ai_findings]

    def view(codes: Sequence[str], lines: Sequence[str] = (), facts: Sequence[str] = ()) -> View:
        text = "\n".join([*lines, *(_in_words(data, code, answers[code]) for code in codes)])
        findings = (finding for code in codes for finding in answers[code])
        return View(data.diagnoses, QUESTION, text, (*facts, *findings))

    who = f"A {'female' if patient.sex == 'F' else 'male'} patient, aged {patient.age}."
    human = view(first, [who], [f"sex {patient.sex}", f"age {min(patient.age // 15, 5)}"])
    return Problem(name, human, view([code for code in others if code in drawn]), patient.pathology)


def _in_words(data: DDXPlus, code: str, findings: Sequence[str]) -> str:
    evidence = data.evidences[code]
    values = (finding.partition(VALUE_MARK)[2] for finding in findings)
    words = (evidence.value_meaning.get(value, {}).get("en", value or "yes") for value in values)
    return f"{evidence.question_en} {', '.join(words)}"
