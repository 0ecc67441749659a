"""Logging in, choosing a password, and inviting colleagues."""

import logging

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.console import throttle
from labeling_study.console.accounts import invite, invited
from labeling_study.errors import StudyError
from labeling_study.hosting.limits import address_of

log = logging.getLogger(__name__)


@require_http_methods(["GET", "POST"])
def log_in(request: HttpRequest) -> HttpResponse:
    form, problem, status = AuthenticationForm(label_suffix=""), "", 200
    if request.method == "POST":
        name = request.POST.get("username", "").strip().lower()
        if attempt := throttle.begin_attempt(name, address_of(request)):
            sent = AuthenticationForm(request, request.POST.dict() | {"username": name})
            if sent.is_valid():
                throttle.forgive(attempt)
                login(request, sent.get_user())
                log.info("%s logged in", sent.get_user())
                wanted = request.GET.get("next", "")
                return redirect(wanted if wanted.startswith("/console/") else "studies")
            problem = "That name and password don't match."
        else:
            problem, status = f"Too many tries. Wait {throttle.WINDOW.seconds // 60} minutes.", 429
        log.warning("A login was refused")
        form.initial["username"] = name[:150]
    return render(request, "console/login.html", {"form": form, "problem": problem}, status=status)


@require_http_methods(["GET", "POST"])
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    if (user := invited(token)) is None:
        return render(request, "console/invitation.html", status=404)
    form = SetPasswordForm(user, request.POST or None, label_suffix="")
    form.fields["new_password1"].help_text = "At least 12 characters."
    form.fields["new_password2"].help_text = ""
    if form.is_valid():
        login(request, form.save())
        return redirect("studies")
    return render(request, "console/invitation.html", {"form": form, "name": user.username})


@require_http_methods(["GET", "POST"])
def accounts(request: HttpRequest) -> HttpResponse:
    link = None
    if name := request.POST.get("remove"):
        User.objects.exclude(username=request.user.get_username()).filter(username=name).delete()
        return redirect("accounts")
    if request.method == "POST":
        try:
            link = request.build_absolute_uri(invite(request.POST.get("name", "")))
        except StudyError as error:
            messages.error(request, str(error))
    context = {"accounts": User.objects.order_by("username"), "link": link}
    return render(request, "console/accounts.html", context)
