"""Who Prolific, or another recruiter, says that an arrival is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import jwt
from django.core import signing
from django.utils.crypto import constant_time_compare

from labeling_study.studies.enrolment.signing_keys import signing_keys
from labeling_study.studies.models import Cohort, Participant, PastParticipant, Study

ID_PARAMETER = "PROLIFIC_PID"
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
            or (participant.returns_by_id and not study.recruiting.needs_signature)
        )


def link_query(study: Study) -> str:
    """Return what follows the study's link for its recruiter to fill in. Connect adds its own."""
    recruiting = study.recruiting
    name = recruiting.id_parameter or ID_PARAMETER
    if recruiting.needs_id and recruiting.ids_are_from_prolific:
        places = {name: ID_PARAMETER, "STUDY_ID": "STUDY_ID", "SESSION_ID": "SESSION_ID"}
        return "?" + "&".join(f"{key}={{{{%{place}%}}}}" for key, place in places.items())
    is_sona = name == "survey_code" or "webstudy_credit" in recruiting.finish_url
    return f"?{name}=%SURVEY_CODE%" * is_sona


def plain_id(given: object) -> str:
    """Return an id in small letters, or "" for anything else, such as {{%PROLIFIC_PID%}}."""
    text = given.strip().lower() if isinstance(given, str) else ""
    return text if re.fullmatch(r"[a-z0-9][a-z0-9_.@-]{0,63}", text) else ""


def read_arrival(study: Study, query: Mapping[str, object], host: str) -> Arrival:
    """Return the ids in a link, from its signed part if it has a valid one."""
    with suppress(signing.BadSignature):
        ids = _signer(study).unsign(str(query.get("arrival")), TIME_TO_CONSENT)
        return Arrival(*ids.partition(" ")[::2], is_signed=True)
    recruiting, token = study.recruiting, query.get("prolific_token")
    signed = _ids_in_token(study, str(token), host) if token and recruiting.needs_signature else {}
    given = {name.upper(): value for name, value in (signed or query).items()}
    written = given.get(recruiting.id_parameter.upper() or ID_PARAMETER)
    # Another recruiter gets the id back in the finishing address, and may tell capitals apart.
    if (recruiter_id := plain_id(written)) and not recruiting.ids_are_from_prolific:
        recruiter_id = str(written).strip()
    return Arrival(recruiter_id, plain_id(given.get("SESSION_ID")), bool(signed and recruiter_id))


def arrival_link(study: Study, arrival: Arrival) -> str:
    """Return a link that stands in for Prolific's two-minute token while a person reads."""
    signed = _signer(study).sign(f"{arrival.recruiter_id} {arrival.session}")
    return f"{study.get_absolute_url()}?{urlencode({'arrival': signed})}"


def _signer(study: Study) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"arrival at {study.token}")


def _ids_in_token(study: Study, token: str, host: str) -> dict[str, object]:
    """Return the ids in a token that Prolific signed for this study's link and workspace."""
    keys, workspace = signing_keys(study, none_fits=False)
    if not (claims := _claims(token, keys)):
        # Prolific may have begun to sign with a new key.
        keys, workspace = signing_keys(study, none_fits=True)
        claims = _claims(token, keys)
    if not isinstance(ids := claims.get("prolific"), dict):
        return {}
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    # Prolific's API reference also speaks of an audience that is only a domain.
    ours = {_place(host + study.get_absolute_url()), _place(host)}
    is_for_this_link = ours.intersection(map(_place, audiences))
    return ids if is_for_this_link and workspace in ("", ids.get("workspace_id")) else {}


def _claims(token: str, keys: list[Any]) -> dict[str, Any]:
    """Return what a token says, or nothing if it has expired or none of the keys signed it."""
    options: Any = {"require": ["exp", "aud"], "verify_aud": False}
    for key in keys:
        with suppress(jwt.InvalidTokenError):
            return jwt.decode(token, key, ["RS256"], options, leeway=CLOCKS_MAY_DIFFER)
    return {}


def _place(domain_or_url: object) -> tuple[str | None, str]:
    """Return an address's host and path."""
    text = str(domain_or_url)
    parts = urlsplit(text if "//" in text else f"//{text}")
    return parts.hostname, parts.path.rstrip("/").lower()


def with_recruiter_id(study: Study, cohort: str, recruiter_id: str) -> Participant | None:
    # The exclusion lets the database use the unique index, which leaves out empty ids.
    people = study.participants.filter(cohort=cohort).exclude(recruiter_id="")
    if study.recruiting.ids_are_from_prolific:
        matches = people.filter(recruiter_id=recruiter_id.lower())
    else:
        matches = people.filter(recruiter_id__iexact=recruiter_id)
    return next(iter(matches), None) if recruiter_id else None


def is_missing(study: Study, recruiter_id: str) -> bool:
    """Return whether this id took part, and was then lost when a backup was restored."""
    missing = study.real_participants.exclude(missing_id_digest="")
    return missing.filter(missing_id_digest=study.digest(recruiter_id)).exists()


def was_in_a_pilot(study: Study, recruiter_id: str) -> bool:
    """Return whether this id took part in any study that this one descends from by copying."""
    if not recruiter_id:
        return False
    pilot = study.pilot
    # Of a pilot that was deleted, or whose ids were destroyed, only the ids' digests are left.
    tokens = study.deleted_pilots + ([pilot.token] if pilot else [])
    digests = [Study(token=token).digest(recruiter_id) for token in tokens]
    if PastParticipant.objects.filter(digest__in=digests).exists():
        return True
    return pilot is not None and bool(
        with_recruiter_id(pilot, Cohort.REAL, recruiter_id)
        or is_missing(pilot, recruiter_id)
        or was_in_a_pilot(pilot, recruiter_id)
    )
