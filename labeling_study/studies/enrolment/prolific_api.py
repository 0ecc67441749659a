"""Prolific's API. Nothing is sent without a token in the environment.

The token can spend all of an account's money, so it goes into no message and no log.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from django.conf import settings
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from labeling_study.errors import StudyError
from labeling_study.studies.models import Study

# Every command loads this module, and few need httpx, which is slow to import.
if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx

Reply = TypeVar("Reply", bound=BaseModel)
PAGE_SIZE, READS_AT_ONCE = 200, 4
PAUSES, LONGEST_PAUSE = (0.5, 1, 2, 4, 8, 16), 30
_NEW_TOKEN = "Give whoever runs the server a token to set as LABELING_STUDY_PROLIFIC_TOKEN."
_NO_ACCESS = "Check the Prolific study in the settings, and that the token's account can see it."
_ADVICE = {401: _NEW_TOKEN, 403: _NO_ACCESS, 404: _NO_ACCESS, 429: "It is busy. Try again later."}
# An id from a reply goes into the next request's path.
Id = Annotated[str, Field(pattern=r"^[\w-]+$")]
Currency = Annotated[str, Field(pattern=r"^([A-Z]{3})?$")]
Cents = Annotated[Decimal, AfterValidator(lambda cents: round(cents / 100, 2))]


class ProlificError(StudyError):
    """A call failed. Prolific may still have carried it out."""


class RefusedError(ProlificError):
    """A call failed, and Prolific has certainly not carried it out."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Submission(BaseModel):
    id: Id
    participant_id: str
    status: str | None = None
    study_code: str | None = None


class BulkBonus(BaseModel):
    """Bonuses that are set up and not paid. `total_amount` includes the fees and the tax."""

    id: Id
    amount: Cents | None = None
    total_amount: Cents


class Funds(BaseModel):
    currency_code: Currency | None
    available_balance: Cents | None = None


class ProlificStudy(BaseModel):
    name: str | None = None
    reward: Cents
    project: Id | None = None
    currency_code: Currency | None = None


class _Project(BaseModel):
    workspace: Id


class _Page(BaseModel):
    results: list[Submission]


class _SubmissionDetail(BaseModel):
    status: str
    bonus_payments: list[Cents] | None = None


def is_connected(study: Study) -> bool:
    return bool(settings.PROLIFIC_TOKEN and study.recruiting.prolific_study)


@dataclass
class Prolific:
    """The calls about one study on Prolific, for one action of a researcher."""

    http: httpx.Client
    study_id: str
    pauses: tuple[float, ...]

    @cached_property
    def study(self) -> ProlificStudy:
        return self._read(ProlificStudy, "GET", f"studies/{self.study_id}/")

    def workspace(self) -> str:
        """Return the id of the study's workspace, or "" if the study is in no project."""
        project = self.study.project
        return self._read(_Project, "GET", f"projects/{project}/").workspace if project else ""

    @cached_property
    def funds(self) -> Funds:
        if workspace := self.workspace():
            return self._read(Funds, "GET", f"workspaces/{workspace}/balance/")
        return Funds(currency_code=self.study.currency_code)

    def public_keys(self) -> str:
        return self._call("GET", "/.well-known/study/jwks.json").text

    def submissions(self) -> list[Submission]:
        """Read pages until one has nothing new: Prolific promises no count, link or page size."""
        found: dict[str, Submission] = {}
        query = {"study": self.study_id, "ordering": "started_at", "page_size": PAGE_SIZE}
        for page in count(1):
            try:
                listed = self._read(_Page, "GET", "submissions/", params=query | {"page": page})
            except RefusedError as error:
                if error.status == 404 and page > 1:
                    break
                raise
            if not (new := {s.id: s for s in listed.results if s.id not in found}):
                break
            found |= new
        return list(found.values())

    def demographics(self) -> bytes:
        path = f"/api/v1/studies/{self.study_id}/demographic-export/"
        return self._call("POST", path, json={"filters": []}).content

    def bonuses_paid(self, submission_ids: Iterable[str]) -> dict[str, list[Decimal]]:
        """Return each submission's bonuses, among which are screen-out rewards and top-ups."""

        def paid(submission: str) -> tuple[str, list[Decimal]]:
            detail = self._read(_SubmissionDetail, "GET", f"submissions/{submission}/")
            return submission, detail.bonus_payments or []

        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            return dict(pool.map(paid, submission_ids))

    def set_up_bonuses(self, lines: str) -> BulkBonus:
        body = {"study_id": self.study_id, "csv_bonuses": lines}
        return self._read(BulkBonus, "POST", "submissions/bonus-payments/", json=body)

    def approve(self, submission_ids: list[str]) -> None:
        body = {"submission_ids": submission_ids}
        self._call("POST", "/api/v1/submissions/bulk-approve/", pays=True, json=body)

    def pay_bonuses(self, bulk_id: str) -> None:
        self._call("POST", f"/api/v1/bulk-bonus-payments/{bulk_id}/pay/", pays=True)

    def _read(self, model: type[Reply], method: str, path: str, **parts: Any) -> Reply:
        try:
            return model.model_validate_json(self._call(method, f"/api/v1/{path}", **parts).content)
        except ValidationError:
            raise ProlificError(f"Prolific's reply to {path} is not as it documents it.") from None

    def _call(self, method: str, path: str, pays: bool = False, **parts: Any) -> httpx.Response:
        """Send a request, and again after a pause if it fails.

        A request that `pays` is sent again only if the last one was certainly not carried out.
        """
        import httpx

        failure: ProlificError
        for pause in (*self.pauses, 0):
            try:
                response = self.http.request(method, path, **parts)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                failure = RefusedError("Prolific can't be reached. Try again later.")
            except httpx.RequestError:
                failure = ProlificError("No reply came from Prolific.")
            else:
                if response.is_success:
                    return response
                failure = _failure(response)
                if isinstance(failure, RefusedError) and failure.status != 429:
                    break
                wait = response.headers.get("Retry-After", "")
                pause = int(wait) if pause and re.fullmatch(r"[0-9]{1,9}", wait) else pause
            if pause > LONGEST_PAUSE or (pays and not isinstance(failure, RefusedError)):
                break
            time.sleep(pause)
        raise failure


@cache
def _certificates() -> SSLContext:
    import httpx

    return httpx.create_ssl_context()


@contextmanager
def connect(study: Study, in_a_hurry: bool = False) -> Iterator[Prolific]:
    """Yield the API for a study. With `in_a_hurry`, each call is tried once, and only briefly."""
    import httpx

    if not (study_id := study.recruiting.prolific_study):
        raise RefusedError("Enter the Prolific study in the settings first.")
    if not re.fullmatch(r"[!-~]+", settings.PROLIFIC_TOKEN):
        raise RefusedError(f"This server has no API token for Prolific. {_NEW_TOKEN}")
    with httpx.Client(
        base_url=settings.PROLIFIC_URL,
        headers={"Authorization": f"Token {settings.PROLIFIC_TOKEN}"},
        verify=_certificates(),
        timeout=5 if in_a_hurry else 30,
        # A proxy in the environment would get the token of a plain HTTP request.
        trust_env=settings.PROLIFIC_URL.startswith("https:"),
    ) as http:
        yield Prolific(http, study_id, () if in_a_hurry else PAUSES)


def _failure(response: httpx.Response) -> ProlificError:
    status, said = response.status_code, ""
    if not response.is_client_error or status == 408:
        return ProlificError(f"Prolific answered with the error {status}.")
    with suppress(ValueError):
        said = _sentences(response.json()).replace(settings.PROLIFIC_TOKEN, "…")[:300]
    advice = _ADVICE.get(status, said and f"It said: “{said}”")
    return RefusedError(f"Prolific refused the request ({status}). {advice}", status)


def _sentences(reply: Any) -> str:
    """Return the words in a refusal's JSON, whose `detail` is a text, or a list for each field."""
    if isinstance(reply, dict):
        return _sentences(reply.get("error") or reply.get("detail") or list(reply.values()))
    return " ".join(map(_sentences, reply)) if isinstance(reply, list) else str(reply)
