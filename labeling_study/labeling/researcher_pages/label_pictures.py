"""Look through the label pictures, and swap one for a spare."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.labeling.design.review import swap_label_picture
from labeling_study.labeling.design.settings import TASK
from labeling_study.studies.console_pages import task_page, whole_number
from labeling_study.studies.models import Study

PER_PAGE = 24


@require_http_methods(["GET", "POST"])
@task_page(TASK)
def page(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        label, place = (whole_number(request.POST.get(name)) for name in ("label", "place"))
        swap_label_picture(study, label, place, request.user.get_username())
        return redirect(f"{request.get_full_path()}#label-{label}")
    materials, query = study.materials, request.GET.get("q", "").strip()[:100]
    tree, pictures = materials.bundle.tree, materials.bundle.manifest.label_pictures
    labels = tree.search(query) if query and pictures else list(range(len(pictures)))
    shown = Paginator(labels, PER_PAGE).get_page(request.GET.get("page"))
    cards = [
        (tree.leaf(label), materials.place_of_picture(label), range(len(pictures[label])))
        for label in shown
    ]
    context = {"study": study, "query": query, "shown": shown, "cards": cards}
    return render(request, "labeling/console/label_pictures.html", context)


@require_safe
@cache_control(private=True, max_age=3600)
@task_page(TASK)
def picture(request: HttpRequest, study: Study, label: int, place: int) -> HttpResponse:
    bundle = study.materials.bundle
    try:
        name = bundle.manifest.label_pictures[label][place]
    except IndexError:
        raise Http404 from None
    return HttpResponse((bundle.folder / name).read_bytes(), content_type="image/jpeg")
