"""Researchers' accounts. A password is only ever set through a link that works once."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.core import signing
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.crypto import salted_hmac

from labeling_study.errors import StudyError

INVITATION_LASTS = timedelta(days=3)
FIRST_ACCOUNT = "researcher"
_SALT = "console invitation"


def invite(name: str) -> str:
    """A link at which to choose this account's password. The account is made if it is new."""
    name = name.strip().lower()
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        raise StudyError(
            "An account's name has up to 150 letters, digits and @.+-_ signs."
        ) from None
    user, _ = User.objects.get_or_create(username=name, defaults={"password": "!"})
    return reverse("invitation", args=[signing.dumps([user.pk, _state(user)], salt=_SALT)])


def invited(token: str) -> User | None:
    try:
        pk, state = signing.loads(token, salt=_SALT, max_age=INVITATION_LASTS)
    except signing.BadSignature:
        return None
    return next((user for user in User.objects.filter(pk=pk) if _state(user) == state), None)


def console_line(base_url: str) -> str:
    """Until somebody can log in, whoever starts the server is invited."""
    if User.objects.exclude(password="!").exists():
        return f"Console: {base_url}{reverse('studies')}"
    return f"Choose a password for the console: {base_url}{invite(FIRST_ACCOUNT)}"


def _state(user: User) -> str:
    """It changes with the password, which ends every link made before."""
    account = f"{user.username} {user.date_joined} {user.password}"
    return salted_hmac(_SALT, account, algorithm="sha256").hexdigest()[:20]
