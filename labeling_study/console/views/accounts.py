"""Logging in, choosing a password, and inviting colleagues."""

import logging
from typing import cast

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.console import accounts, throttle
from labeling_study.errors import StudyError
from labeling_study.hosting.limits import address_of
from labeling_study.studies.console_pages import whole_number

log = logging.getLogger(__name__)
LOCKED_OUT = (
    f"Too many tries. Wait {throttle.WINDOW.seconds // 60} minutes, or have your password reset."
)


@login_not_required
@require_http_methods(["GET", "POST"])
def log_in(request: HttpRequest) -> HttpResponse:
    form, problem, status = AuthenticationForm(label_suffix=""), "", 200
    if request.method == "POST":
        name = request.POST.get("username", "").strip().lower()
        if attempt := throttle.begin_attempt(name, address_of(request)):
            sent = AuthenticationForm(request, request.POST.dict() | {"username": name})
            if sent.is_valid():
                throttle.clear_attempts(attempt)
                login(request, sent.get_user())
                log.info("%s logged in", sent.get_user())
                wanted = request.GET.get("next", "")
                return redirect(wanted if wanted.startswith("/console/") else "studies")
            problem = "That name and password don't match."
        else:
            problem, status = LOCKED_OUT, 429
        log.warning("A login was refused")
        form.initial["username"] = name[:150]
    return render(request, "console/login.html", {"form": form, "problem": problem}, status=status)


@login_not_required
@require_http_methods(["GET", "POST"])
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    if (user := accounts.account_of_link(token)) is None:
        return render(request, "console/invitation.html", status=404)
    form = SetPasswordForm(user, request.POST or None, label_suffix="")
    form.fields["new_password1"].help_text = "At least 12 characters."
    form.fields["new_password2"].help_text = ""
    if form.is_valid():
        accounts.revoke_links(user)
        throttle.lift_lockout(user.username, address_of(request))
        login(request, form.save())
        return redirect("studies")
    return render(request, "console/invitation.html", {"form": form, "name": user.username})


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    own, sent, link_for = cast(User, request.user), request.POST, None
    others = User.objects.exclude(pk=own.pk)
    try:
        if "add" in sent:
            link_for = accounts.add_account(sent["add"])
        elif "reset" in sent and not (link_for := accounts.account_named(sent["reset"])):
            raise StudyError("That account has been removed.")
        elif "revoke" in sent:
            accounts.open_links().filter(pk=whole_number(sent["revoke"])).delete()
            messages.success(request, "That link no longer works.")
        elif account := others.filter(username=sent.get("remove")).first():
            accounts.remove_account(account)
            messages.success(request, f"{account} is removed, with the links that they made.")
    except StudyError as error:
        messages.error(request, str(error))
    if request.method == "POST" and not link_for:
        return redirect("accounts")
    context = {
        "accounts": User.objects.order_by("username"),
        "to_remove": others.filter(username=request.GET.get("remove")).first(),
        "link": link_for and request.build_absolute_uri(accounts.make_password_link(link_for, own)),
        "link_for": link_for,
        "links": accounts.open_links(),
    }
    return render(request, "console/accounts.html", context)
