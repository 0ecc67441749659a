"""Walk simulated participants through a study. They are a cohort of their own."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.flow.pages import COMPLETION, ComprehensionPage
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.questionnaires.page import QuestionnairePage
from labeling_study.studies.simulation.browser import Browser
from labeling_study.studies.tasks import task_of

WAIT_SECONDS = 0.2


def simulate(
    study: Study, count: int, url: str | None = None, at_once: int = 1
) -> Iterator[Participant]:
    """Yield each participant when they have finished. Without `url`, requests stay in process."""
    address = urlsplit(url or settings.PUBLIC_URL or "http://localhost")
    if address.scheme not in ("http", "https") or not address.netloc:
        raise StudyError(f'--url is "{url}". Give one such as http://127.0.0.1:8000.')
    base_url = f"{address.scheme}://{address.netloc}"
    link = CohortToken(Cohort.SIMULATED).link(study)
    transport = httpx.HTTPTransport() if url else httpx.WSGITransport(get_wsgi_application())
    client = partial(httpx.Client, base_url=base_url, transport=transport, timeout=30)

    def one(_: int) -> Participant:
        try:
            return _take_part(study, Browser(client(), link))
        except Exception:
            # A change of the design deletes whoever is taking part, at any step.
            if Study.named(study.slug).settings != study.settings:
                raise StudyError("The settings were changed meanwhile. Simulate again.") from None
            raise
        finally:
            connections.close_all()

    with transport, ThreadPoolExecutor(at_once) as pool:
        # A wrong address is reported at once. After that, a server that is down is waited for.
        Browser(client(), link, retry_seconds=0)
        yield from pool.map(one, range(count))


def _take_part(study: Study, browser: Browser) -> Participant:
    width, height = task_of(study).smallest_window(study)
    browser.submit({"width": width, "height": height})
    participant = study.participants.filter(key=PurePosixPath(browser.url.path).name).first()
    if participant is None:
        raise StudyError("The server uses another database than this command. Run it on that host.")
    for page in pages_of(participant):
        if browser.page != page.name:
            raise StudyError(f'{participant.code} is on "{browser.page}", not "{page.name}".')
        if isinstance(page, ComprehensionPage):
            right = [question.options.index(question.answer) for question in page.questions]
            browser.submit({f"question{n}": place for n, place in enumerate(right, start=1)})
        elif isinstance(page, QuestionnairePage):
            browser.submit(page.simulated(participant))
        elif page.has_form:
            browser.submit()
        elif page is not COMPLETION:
            _take_trials(participant, browser)
    return participant


def _take_trials(participant: Participant, browser: Browser) -> None:
    """Go through a page of trials with the requests that its script makes."""
    trials, participant.page = task_of(participant.study).trials, browser.page
    state = browser.get(f"{trials.api}trial/").json()
    while state["page"] == browser.page and (told := state["trial"]):
        for block in (*told.get("item", ()), *told.get("explanations", ())):
            for address in block["files"]:
                browser.get(address)
        step = trials.simulated_step(due := trials.due(participant), told)
        reply = {name: told[name] for name in ("position", "step")} | step.simulate(due, told)
        state = browser.post(f"{trials.api}{step.action}/", reply).json()
        if state["trial"] == told:
            time.sleep(WAIT_SECONDS)
    browser.reload()
