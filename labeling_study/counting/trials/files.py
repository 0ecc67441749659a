"""A counting trial's picture."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from labeling_study.counting.models import SUMMARY, Trial
from labeling_study.counting.settings import TASK
from labeling_study.studies.locks import find_participant


def png_of(trial: Trial) -> bytes:
    from multi_round.shapes.pictures import picture

    return picture(trial.scene)


@never_cache
@require_safe
def picture(request: HttpRequest, slug: str, key: str, position: int) -> HttpResponse:
    """Serve a trial's picture for its summary, once the final guess is saved."""
    answered = find_participant(slug, key, TASK).counts.filter(step__gte=SUMMARY)
    return HttpResponse(png_of(get_object_or_404(answered, position=position)), "image/png")
