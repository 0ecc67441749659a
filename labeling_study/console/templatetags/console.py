from django import template
from django.http import HttpRequest
from django.urls import reverse

from labeling_study.studies.enrolment.prolific_api import is_connected
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of

register = template.Library()
register.filter(is_connected)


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
