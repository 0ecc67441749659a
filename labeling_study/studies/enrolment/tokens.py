"""Signed tokens: the only way into a cohort other than the real one, or into a chosen arm."""

from typing import NamedTuple

from django.core import signing
from django.urls import reverse

from labeling_study.studies.models import Cohort, Study


class CohortToken(NamedTuple):
    """The cohort that a link leads into. With no `arm`, the participant is assigned one."""

    cohort: str = Cohort.REAL
    arm: str = ""

    def sign(self, study: Study) -> str:
        return _signer(study).sign_object(self)

    def link(self, study: Study) -> str:
        return f"{study.get_absolute_url()}?pass={self.sign(study)}"


def read_token(study: Study, token: str | None) -> CohortToken:
    """Read a link's token, or raise `BadSignature`: a mangled preview must take no real place."""
    return CohortToken() if token is None else CohortToken(*_signer(study).unsign_object(token))


def link_lines(study: Study, base_url: str) -> list[str]:
    previews = reverse("previews", args=[study.slug, CohortToken(Cohort.PREVIEW).sign(study)])
    return [
        f"  For participants:   {base_url}{study.get_absolute_url()}",
        f"  Try each condition: {base_url}{previews}",
    ]


def _signer(study: Study) -> signing.Signer:
    return signing.Signer(salt=f"pass to {study.slug}")
