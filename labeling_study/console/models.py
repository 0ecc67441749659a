from django.db import models
from django.utils import timezone


class LoginAttempt(models.Model):
    """One that has not succeeded. `name` and `address` are keyed digests, kept for minutes."""

    name = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"attempt at {self.at}"
