from django import template
from django.http import HttpRequest
from django.urls import reverse

from labeling_study.hosting.background import Status, rebuild_job
from labeling_study.studies.enrolment.prolific_api import is_connected
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of

register = template.Library()
register.filter(is_connected)


@register.filter
def in_words(name: str) -> str:
    """Write a name from the data, such as too_fast, as words."""
    return name.replace("_", " ")


@register.filter
def enough_to_simulate(study: Study) -> int:
    """Return a number of participants that gives each condition an interval in the report."""
    return max(24, 6 * len(task_of(study).conditions(study)))


@register.filter
def simulation_cost(study: Study) -> str:
    return task_of(study).simulation_cost(study)


@register.filter
def rebuild_status(study: Study) -> Status:
    return rebuild_job(study.token).status()


@register.simple_tag
def tabs(request: HttpRequest, study: Study) -> list[tuple[str, str, bool]]:
    """Return each tab's title and address, and whether the present page lies under it."""
    titles = {
        "study": "Overview",
        "settings": "Settings",
        **task_of(study).tabs(study),
        "monitor": "Monitor",
        "payments": "Payments",
        "data": "Data",
        "analysis": "Analysis",
        "housekeeping": "Manage",
    }
    links = {title: reverse(name, args=[study.slug]) for name, title in titles.items()}
    current = max((link for link in links.values() if request.path.startswith(link)), key=len)
    return [(title, link, link == current) for title, link in links.items()]
