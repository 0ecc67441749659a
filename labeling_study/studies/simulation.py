"""Walk simulated participants through a study. They are a cohort of their own."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from labeling_study.studies.browser import Browser
from labeling_study.studies.errors import StudyError
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.pages import COMPLETION
from labeling_study.studies.passes import Pass
from labeling_study.studies.sequence import pages_of
from labeling_study.studies.tasks import task_of


def simulate(study: Study, count: int, url: str | None = None) -> Iterator[Participant]:
    """Yield each participant as they finish. Without `url`, requests go to this process."""
    address = urlsplit(url or settings.PUBLIC_URL or "http://localhost")
    if address.scheme not in ("http", "https") or not address.netloc:
        raise StudyError(f'--url is "{url}". Give one such as http://127.0.0.1:8000.')
    transport = None if url else httpx.WSGITransport(get_wsgi_application())
    base_url = f"{address.scheme}://{address.netloc}"
    with httpx.Client(base_url=base_url, transport=transport, timeout=30) as client:
        for _ in range(count):
            client.cookies.clear()
            yield _take_part(study, Browser(client, Pass(Cohort.SIMULATED).link(study)))


def _take_part(study: Study, browser: Browser) -> Participant:
    width, height = task_of(study).smallest_window(study)
    browser.submit({"width": width, "height": height})
    participant = study.participants.filter(key=PurePosixPath(browser.url.path).name).first()
    if participant is None:
        raise StudyError("The server uses another database than this command. Run it on that host.")
    for page in pages_of(participant):
        if browser.page != page.name:
            raise StudyError(f'{participant.code} is on "{browser.page}", not "{page.name}".')
        if page is not COMPLETION:
            page.simulate(participant, browser)
    return participant
