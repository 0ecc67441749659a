from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from labeling_study.counting.models import SUMMARY
from labeling_study.counting.trials.guesses import TRIALS
from labeling_study.studies.locks import find_participant
from multi_round.shapes.pictures import picture


@never_cache
@require_safe
def counted_picture(request: HttpRequest, slug: str, key: str, position: int) -> HttpResponse:
    """Serve a trial's picture for its summary, once the final guess is saved."""
    answered = find_participant(slug, key, TRIALS.task).counts.filter(step__gte=SUMMARY)
    return HttpResponse(picture(get_object_or_404(answered, position=position).scene), "image/png")


urlpatterns = [
    *TRIALS.urls(),
    path("p/<slug:key>/counted/<int:position>/", counted_picture, name="counted_picture"),
]
