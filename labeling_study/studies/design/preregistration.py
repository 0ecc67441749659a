"""Write a study's answers to AsPredicted's questions, from its design and its task's plan."""

from django.template.loader import render_to_string

from labeling_study.studies.design.protocol import protocol_hash
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.tasks import task_of


def preregistration(study: Study, difference: float | None = None) -> str:
    """Return the text as Markdown. With a `difference` in accuracy, it gives the power for that."""
    task = task_of(study)
    context = task.analysis_plan(study, difference) | {
        "study": study,
        "started": study.participants.filter(cohort=Cohort.REAL).count(),
        "count": len(task.conditions(study)),
        "summary": task.summary(study),
        "rules": task.exclusion_rules(study),
        "protocol_hash": protocol_hash(study),
    }
    templates = [f"{task.name}/preregistration.md", "studies/preregistration.md"]
    return render_to_string(templates, context)
