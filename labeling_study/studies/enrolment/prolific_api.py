"""Prolific's API. Nothing is sent without a token in the environment.

The token can spend all of an account's money, so it goes into no message and no log.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from django.conf import settings
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from labeling_study.errors import StudyError
from labeling_study.studies.models import Study

# Every command loads this module, and few need httpx, which is slow to import.
if TYPE_CHECKING:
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
    participant_id: str = ""
    status: str | None = None
    study_code: str | None = None
    bonus_payments: list[Cents] | None = None


class BulkBonus(BaseModel):
    """Bonuses that are set up and not paid. `total_amount` includes the fees and the tax."""

    id: Id
    amount: Cents | None = None
    total_amount: Cents


class Funds(BaseModel):
    currency_code: Currency | None = None
    available_balance: Cents | None = None


class ProlificStudy(Funds):
    name: str | None = None
    reward: Cents
    project: Id | None = None


class _Project(BaseModel):
    workspace: Id


class _Page(BaseModel):
    results: list[Submission]


def is_connected(study: Study) -> bool:
    return bool(settings.PROLIFIC_TOKEN and study.recruiting.prolific_study)


class Prolific:
    """The calls about one study, for one action. `in_a_hurry`, each gets only one short try."""

    def __init__(self, study: Study, in_a_hurry: bool = False) -> None:
        self.study_id = study.recruiting.prolific_study
        self._pauses = () if in_a_hurry else PAUSES
        self._timeout = 5 if in_a_hurry else 30
        if not self.study_id:
            raise RefusedError("Enter the Prolific study in the settings first.")
        if not re.fullmatch(r"[!-~]+", settings.PROLIFIC_TOKEN):
            raise RefusedError(f"This server has no API token for Prolific. {_NEW_TOKEN}")

    @cached_property
    def study(self) -> ProlificStudy:
        return self._read(ProlificStudy, "GET", f"studies/{self.study_id}/")

    def workspace(self) -> str:
        """Return the id of the study's workspace, or "" if the study is in no project."""
        project = self.study.project
        return self._read(_Project, "GET", f"projects/{project}/").workspace if project else ""

    @cached_property
    def funds(self) -> Funds:
        place = self.workspace()
        return self._read(Funds, "GET", f"workspaces/{place}/balance/") if place else self.study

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
        paths = (f"submissions/{id_}/" for id_ in submission_ids)
        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            details = pool.map(partial(self._read, Submission, "GET"), paths)
            return {detail.id: detail.bonus_payments or [] for detail in details}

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
        client = _client(settings.PROLIFIC_URL, settings.PROLIFIC_TOKEN)
        for pause in (*self._pauses, 0):
            try:
                response = client.request(method, path, timeout=self._timeout, **parts)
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
def _client(url: str, token: str) -> httpx.Client:
    import httpx

    # A proxy in the environment would get the token of a plain HTTP request.
    is_secure, headers = url.startswith("https:"), {"Authorization": f"Token {token}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=is_secure)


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
