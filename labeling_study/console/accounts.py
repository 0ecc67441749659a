"""Researchers' accounts. A password is only ever set through a link that works once."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from labeling_study.console.models import PasswordLink
from labeling_study.errors import StudyError
from labeling_study.studies.records import record_removed_account

LINK_LIFETIME = timedelta(days=3)
FIRST_ACCOUNT = "researcher"


def account_named(name: str) -> User | None:
    return User.objects.filter(username=name.strip().lower()).first()


def add_account(name: str) -> User:
    """Make an account that has no password yet."""
    name = name.strip().lower()
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        raise StudyError(
            "An account's name has up to 150 letters, digits and @.+-_ signs."
        ) from None
    account, is_new = User.objects.get_or_create(username=name, defaults={"password": "!"})
    if not is_new:
        raise StudyError(f"{name} has an account already. Reset its password, or use another name.")
    return account


def make_password_link(account: User, made_by: User | None = None) -> str:
    """Return a link at which to choose this account's password."""
    token, expires_at = secrets.token_urlsafe(32), timezone.now() + LINK_LIFETIME
    PasswordLink.objects.create(
        digest=_digest(token), account=account, made_by=made_by, expires_at=expires_at
    )
    return reverse("invitation", args=[token])


def open_links() -> QuerySet[PasswordLink]:
    links = PasswordLink.objects.filter(expires_at__gt=timezone.now())
    return links.select_related("account", "made_by").order_by("pk")


def account_of_link(token: str) -> User | None:
    link = open_links().filter(digest=_digest(token)).first()
    return link.account if link else None


def revoke_links(account: User) -> None:
    """End every link that is for this account, or that whoever had its last password made."""
    PasswordLink.objects.filter(Q(account=account) | Q(made_by=account)).delete()


def remove_account(account: User) -> None:
    """Delete an account with the links that it made, in a way that no restore undoes."""
    record_removed_account(account.username)
    account.delete()


def console_line(base_url: str) -> str:
    """Return the console's address, or a password link if nobody can log in yet."""
    if User.objects.exclude(password="!").exists():
        return f"Console: {base_url}{reverse('studies')}"
    account = account_named(FIRST_ACCOUNT) or add_account(FIRST_ACCOUNT)
    return f"Choose a password for the console: {base_url}{make_password_link(account)}"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
