from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


class LoginAttempt(models.Model):
    """A login that has not succeeded. `name` and `address` are keyed digests, kept for minutes."""

    name = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"attempt at {self.at}"


class PasswordLink(models.Model):
    """A link at which an account's password can be chosen, once. Only its digest is stored.

    `made_by` is empty for a link from the command line.
    """

    digest = models.CharField(max_length=64, unique=True)
    account = models.ForeignKey(User, models.CASCADE, related_name="+")
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link for {self.account}"


class HealthCheck(models.Model):
    """The one row that `/health/` writes, to see that the database can be written."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"check at {self.at}"
