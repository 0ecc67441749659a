import pytest

from labeling_study.studies.enrolment import prolific_api, signing_keys
from tests.prolific_server import TOKEN, prolific_server


@pytest.fixture
def prolific(settings, monkeypatch):
    monkeypatch.setattr(prolific_api, "PAUSES", (0.001,) * 6)
    signing_keys._CACHES.clear()
    with prolific_server() as prolific:
        settings.PROLIFIC_URL, settings.PROLIFIC_TOKEN = prolific.url, TOKEN
        yield prolific
