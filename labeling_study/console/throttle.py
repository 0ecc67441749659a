"""Slow down the guessing of passwords, across all server processes."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from labeling_study.console.models import LoginAttempt

WINDOW = timedelta(minutes=15)
# The limit on a name is high, so that a stranger can't easily lock its owner out.
MAX_PER_ADDRESS, MAX_PER_NAME = 5, 100


def begin_attempt(name: str, address: str) -> LoginAttempt | None:
    """Count an attempt to log in. Return `None` if there have been too many."""
    attempts = LoginAttempt.objects
    attempts.filter(at__lt=timezone.now() - WINDOW).delete()
    # It is saved before it is counted, so that guesses sent together all count against each other.
    attempt = attempts.create(name=_digest(name), address=_digest(address))
    if (
        attempts.filter(address=attempt.address).count() > MAX_PER_ADDRESS
        or attempts.filter(name=attempt.name).count() > MAX_PER_NAME
    ):
        attempt.delete()
        return None
    return attempt


def clear_attempts(attempt: LoginAttempt) -> None:
    LoginAttempt.objects.filter(name=attempt.name, address=attempt.address).delete()


def lift_lockout(name: str, address: str) -> None:
    """Forget the failed logins of a name, and of the address at which its password was reset."""
    LoginAttempt.objects.filter(Q(name=_digest(name)) | Q(address=_digest(address))).delete()


def _digest(text: str) -> str:
    return salted_hmac("login attempt", text, algorithm="sha256").hexdigest()
