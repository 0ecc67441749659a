"""Who Prolific says that an arrival is."""

import hashlib
import re
from collections.abc import Mapping
from datetime import timedelta
from urllib.parse import urlencode, urlsplit

import jwt
from django.core import signing

from labeling_study.studies.design.public_keys import read_public_keys
from labeling_study.studies.models import Cohort, PastParticipant, Study

LINK_QUERY = "?" + "&".join(
    f"{n}={{{{%{n}%}}}}" for n in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
)
CLOCKS_MAY_DIFFER = timedelta(seconds=30)
TIME_TO_CONSENT = timedelta(hours=12)


def plain_id(given: object) -> str:
    """A placeholder that was never filled in, such as {{%PROLIFIC_PID%}}, is no id."""
    text = given.strip().lower() if isinstance(given, str) else ""
    return text if re.fullmatch(r"[a-z0-9][a-z0-9_.@-]{0,63}", text) else ""


def arriving_id(study: Study, query: Mapping[str, object], host: str) -> str:
    """Empty if there is none, or if the study has keys and nothing vouches for it."""
    if not study.recruiting.public_keys:
        return plain_id(query.get("PROLIFIC_PID"))
    try:
        return _signer(study).unsign(str(query.get("arrival")), TIME_TO_CONSENT)
    except signing.BadSignature:
        return _id_in_token(study, str(query.get("prolific_token", "")), host)


def arrival_link(study: Study, recruiter_id: str) -> str:
    """Prolific's token lasts two minutes. This link stands in for it while a person reads."""
    return f"{study.get_absolute_url()}?{urlencode({'arrival': _signer(study).sign(recruiter_id)})}"


def _signer(study: Study) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"arrival at {study.token}")


def _id_in_token(study: Study, token: str, host: str) -> str:
    for key in read_public_keys(study.recruiting.public_keys):
        try:
            claims = jwt.decode(
                token,
                key,
                ["RS256"],
                {"require": ["exp", "aud"], "verify_aud": False},
                leeway=CLOCKS_MAY_DIFFER,
            )
        except jwt.InvalidTokenError:
            continue
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        ids = claims.get("prolific")
        if _host_of(host) in map(_host_of, audiences) and isinstance(ids, dict):
            return plain_id(ids.get("PROLIFIC_PID"))
    return ""


def _host_of(domain_or_url: object) -> str | None:
    text = str(domain_or_url)
    return urlsplit(text if "//" in text else f"//{text}").hostname


def digest_of(study: Study, recruiter_id: str) -> str:
    return hashlib.sha256(f"{study.token} {recruiter_id}".encode()).hexdigest()


def was_in_a_pilot(study: Study, recruiter_id: str) -> bool:
    """In the study that this one was copied from, or in one that that was copied from."""
    if not (recruiter_id and (pilot := study.pilot)):
        return False
    return (
        pilot.participants.filter(cohort=Cohort.REAL, recruiter_id=recruiter_id).exists()
        or PastParticipant.objects.filter(digest=digest_of(pilot, recruiter_id)).exists()
        or was_in_a_pilot(pilot, recruiter_id)
    )
