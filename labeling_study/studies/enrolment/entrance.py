"""The study's link: consent for newcomers, and the way back in for those who return."""

import re
import secrets
from contextlib import suppress
from typing import Any

from django import forms
from django.core.signing import BadSignature
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.studies.design import consent_text as consent
from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.enrolment import prolific
from labeling_study.studies.enrolment.assignment import NotAdmittedError, admit
from labeling_study.studies.enrolment.prolific import Arrival
from labeling_study.studies.enrolment.returning import enter, owner_of, users_of
from labeling_study.studies.enrolment.tokens import CohortToken, read_token
from labeling_study.studies.language.active import adopt
from labeling_study.studies.language.catalogs import ENGLISH
from labeling_study.studies.locks import find_study
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.tasks import task_of

# A preview's key starts with this, so that its address is recognised once it has been deleted.
PREVIEW_MARK = "preview"


class ConsentForm(forms.Form):
    """The consent form. `ticket` is new each time, so that a double click takes one place."""

    ticket = forms.CharField(min_length=32, max_length=32)
    text = forms.CharField()
    width = forms.IntegerField()
    height = forms.IntegerField()


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def entrance(request: HttpRequest, slug: str) -> HttpResponse:
    study = find_study(slug)
    if task_of(study).missing_kinds(study):
        return turn_away(request, study, "paused", status=503)
    token = _token_or_404(study, request.GET.get("pass"))
    arrival = prolific.read_arrival(study, request.GET, request.get_host())
    if response := _returning(request, study, token, arrival):
        return response
    if token.cohort == Cohort.REAL:
        if reason := _reason_to_turn_away(study, arrival):
            return turn_away(request, study, reason)
        if arrival.is_signed and "arrival" not in request.GET:
            return redirect(prolific.arrival_link(study, arrival))
    return _consent(request, study, token, arrival)


def _returning(
    request: HttpRequest, study: Study, token: CohortToken, arrival: Arrival
) -> HttpResponse | None:
    """Answer someone who may have a place already. Return `None` for a newcomer."""
    cohort = study.participants.filter(cohort=token.cohort)
    # The second click of a double click may come before the first one's cookie.
    ticket = request.POST.get("ticket")
    if ticket and (same := cohort.filter(key=_key(study, token, ticket)).first()):
        return enter(request, same)
    users = users_of(request, study) if token.cohort == Cohort.REAL else []
    if holder := prolific.with_recruiter_id(study, token.cohort, arrival.recruiter_id):
        if holder.status == "missing":
            return turn_away(request, study, "missing")
        if arrival.owns(holder) or holder.number in users:
            return enter(request, holder)
        is_unsigned = study.recruiting.needs_signature and token.cohort == Cohort.REAL
        return turn_away(request, study, "no_id" if is_unsigned else "id_in_use")
    last_here = owner_of(request, study) if users and not arrival.recruiter_id else None
    if not last_here or last_here.finished_at or last_here.withdrawn_at:
        return None
    # The link "I am someone else" names the browser's owner, and so is void for the next owner.
    answer = study.digest(last_here.key)[:12]
    if request.GET.get("someone_else") == answer:
        return None
    if "continue" in request.POST:
        return enter(request, last_here)
    # Where several people have used the browser, the time tells them whose place this is.
    started_at = last_here.consented_at if len(users) > 1 else None
    context = {"study": study, "answer": answer, "started_at": started_at}
    return render(request, "studies/returning.html", context)


def _key(study: Study, token: CohortToken, ticket: str) -> str:
    place = f"{study.slug} {token.cohort} {ticket}"
    key = salted_hmac("participant key", place, algorithm="sha256").hexdigest()
    return (PREVIEW_MARK * (token.cohort == Cohort.PREVIEW) + key)[:32]


def _consent(
    request: HttpRequest, study: Study, token: CohortToken, arrival: Arrival
) -> HttpResponse:
    context, form = consent_context(study), ConsentForm(request.POST)
    checksum = consent.consent_text(study).checksum
    given = form.cleaned_data if form.is_valid() else None
    fits = given and all(given[side] >= least for side, least in context["window"].items())
    if fits and given and given["text"] != checksum:
        # The page replaces itself by a redirect's address, so that no link stays in the history.
        query = request.GET.copy()
        query["text_changed"] = ""
        return redirect(f"{request.path}?{query.urlencode()}")
    if fits and given:
        try:
            return enter(request, admit(study, token, _key(study, token, given["ticket"]), arrival))
        except NotAdmittedError:
            return redirect(request.get_full_path())
    context |= {"cohort": token.cohort, "checksum": checksum, "ticket": secrets.token_hex(16)}
    context["too_small"] = "ticket" in request.POST
    context["text_changed"] = "text_changed" in request.GET
    return render(request, "studies/consent.html", context)


def consent_context(study: Study) -> dict[str, Any]:
    """Return what the consent page says, whoever opens it."""
    width, height = task_of(study).smallest_window(study)
    return {
        "study": study,
        "overview": task_of(study).overview(study),
        "consent": consent.consent_markdown(study),
        "is_sample": not consent.has_own_consent(study),
        "window": {"width": width, "height": height},
    }


def _reason_to_turn_away(study: Study, arrival: Arrival) -> str | None:
    recruiting = study.recruiting
    if prolific.is_missing(study, arrival.recruiter_id):
        return "missing"
    if study.state != Study.State.OPEN:
        return study.state
    lacks_signature = recruiting.needs_signature and not arrival.is_signed
    if lacks_signature or (recruiting.needs_id and not arrival.recruiter_id):
        return "no_id"
    return "in_pilot" if prolific.was_in_a_pilot(study, arrival.recruiter_id) else None


def turn_away(request: HttpRequest, study: Study, reason: str, status: int = 200) -> HttpResponse:
    context = {"study": study, "reason": reason}
    return render(request, "studies/turned_away.html", context, status=status)


@require_safe
def declined(request: HttpRequest, slug: str) -> HttpResponse:
    return turn_away(request, find_study(slug), "declined")


@never_cache
@require_safe
def previews(request: HttpRequest, slug: str, token: str) -> HttpResponse:
    study = find_study(slug)
    if _token_or_404(study, token) != CohortToken(Cohort.PREVIEW):
        raise Http404
    # This page is for the researcher.
    adopt(ENGLISH)
    task = task_of(study)
    context = {
        "study": study,
        "summary": task.summary(study),
        "paper": task.paper,
        "differences": task.differences(study),
        "links": preview_links(study),
    }
    return render(request, "studies/previews.html", context)


def preview_links(study: Study) -> dict[str, str]:
    return {arm: CohortToken(Cohort.PREVIEW, arm).link(study) for arm in arms_of(study)}


def cookies_needed(request: HttpRequest, **_: Any) -> HttpResponse:
    """Explain a failed CSRF check, which means that its cookie was refused or cleared."""
    _adopt_language_of_address(request)
    return render(request, "studies/cookies.html", {"again": request.get_full_path()}, status=403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    own_page = re.fullmatch(rf"/s/[\w-]+/p/{PREVIEW_MARK}\w+/", request.path_info, re.ASCII)
    if own_page or exception.args == (PREVIEW_MARK,):
        adopt(ENGLISH)
        context = {"slug": request.path_info.split("/")[2], "cohort": Cohort.PREVIEW}
        return render(request, "studies/outdated_preview.html", context, status=404)
    _adopt_language_of_address(request)
    return render(request, "404.html", status=404)


def _adopt_language_of_address(request: HttpRequest) -> None:
    if match := re.match(r"/s/([\w-]+)", request.path_info):
        with suppress(Http404):
            find_study(match[1])


def _token_or_404(study: Study, token: str | None) -> CohortToken:
    try:
        entry = read_token(study, token)
    except BadSignature:
        raise Http404 from None
    if entry.arm and entry.arm not in arms_of(study):
        raise Http404(PREVIEW_MARK)
    return entry
