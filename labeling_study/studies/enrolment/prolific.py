"""Who Prolific says that an arrival is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import jwt
from django.core import signing
from django.utils.crypto import constant_time_compare

from labeling_study.studies.design.public_keys import read_public_keys
from labeling_study.studies.models import Cohort, Participant, PastParticipant, Study

LINK_QUERY = "?" + "&".join(
    f"{n}={{{{%{n}%}}}}" for n in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
)
CLOCKS_MAY_DIFFER = timedelta(seconds=30)
TIME_TO_CONSENT = timedelta(hours=12)


class Arrival(NamedTuple):
    """Who a link says that someone is. `is_signed` means that Prolific vouches for the id.

    Every researcher whom a person has worked for knows their id. Only they know the session.
    """

    recruiter_id: str = ""
    session: str = ""
    is_signed: bool = False

    def owns(self, participant: Participant) -> bool:
        """Return whether the link proves that it is this participant's own."""
        study, session = participant.study, participant.session_digest
        return (
            self.is_signed
            or bool(session and constant_time_compare(session, study.digest(self.session)))
            or (participant.returns_by_id and not study.recruiting.public_keys)
        )


def plain_id(given: object) -> str:
    """Return an id in small letters, or "" for anything else, such as {{%PROLIFIC_PID%}}."""
    text = given.strip().lower() if isinstance(given, str) else ""
    return text if re.fullmatch(r"[a-z0-9][a-z0-9_.@-]{0,63}", text) else ""


def read_arrival(study: Study, query: Mapping[str, object], host: str) -> Arrival:
    """Return the ids in a link, from its signed part if it has a valid one."""
    with suppress(signing.BadSignature):
        ids = _signer(study).unsign(str(query.get("arrival")), TIME_TO_CONSENT)
        return Arrival(*ids.partition(" ")[::2], is_signed=True)
    signed = _ids_in_token(study, str(query.get("prolific_token", "")), host)
    recruiter_id, session = (
        plain_id((signed or query).get(name)) for name in ("PROLIFIC_PID", "SESSION_ID")
    )
    return Arrival(recruiter_id, session, is_signed=bool(signed and recruiter_id))


def arrival_link(study: Study, arrival: Arrival) -> str:
    """Return a link that stands in for Prolific's two-minute token while a person reads."""
    signed = _signer(study).sign(f"{arrival.recruiter_id} {arrival.session}")
    return f"{study.get_absolute_url()}?{urlencode({'arrival': signed})}"


def _signer(study: Study) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"arrival at {study.token}")


def _ids_in_token(study: Study, token: str, host: str) -> dict[str, object]:
    keys = study.recruiting.public_keys
    for key in read_public_keys(keys) if keys else ():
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
            return ids
    return {}


def _host_of(domain_or_url: object) -> str | None:
    text = str(domain_or_url)
    return urlsplit(text if "//" in text else f"//{text}").hostname


def is_missing(study: Study, recruiter_id: str) -> bool:
    """Return whether this id took part, and was then lost when a backup was restored."""
    missing = study.participants.filter(cohort=Cohort.REAL).exclude(missing_id_digest="")
    return missing.filter(missing_id_digest=study.digest(recruiter_id)).exists()


def was_in_a_pilot(study: Study, recruiter_id: str) -> bool:
    """Return whether this id took part in any study that this one descends from by copying."""
    if not (recruiter_id and (pilot := study.pilot)):
        return False
    return (
        pilot.participants.filter(cohort=Cohort.REAL, recruiter_id=recruiter_id).exists()
        or is_missing(pilot, recruiter_id)
        or PastParticipant.objects.filter(digest=pilot.digest(recruiter_id)).exists()
        or was_in_a_pilot(pilot, recruiter_id)
    )
