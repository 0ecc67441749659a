from django import template

from labeling_study.studies.models import Cohort, Study

register = template.Library()


@register.filter
def simulated_count(study: Study) -> int:
    return study.participants.filter(cohort=Cohort.SIMULATED).count()
