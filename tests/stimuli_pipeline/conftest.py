import pytest

from labeling_study.demo.setup import copy_demo_photos
from tests.stimuli_pipeline.reviews import Reviews


@pytest.fixture(scope="session")
def demo_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo-photos")
    copy_demo_photos(folder)
    return folder


@pytest.fixture
def reviews(tmp_path):
    return Reviews(tmp_path)
