import pytest

from labeling_study.demo.setup import copy_demo_photos
from tests.stimuli_pipeline.reviews import Reviews


@pytest.fixture(scope="session")
def demo_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo-photos")
    copy_demo_photos(folder)
    return folder


@pytest.fixture(scope="module")
def no_workers():
    """Score in this process unless workers are asked for: forking it costs more than they save."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stimuli_pipeline.workers.MAX_FORKED", 0)
        yield


@pytest.fixture(scope="session")
def resnet():
    from stimuli_pipeline.scoring.models.devices import find_device
    from stimuli_pipeline.scoring.models.loading import load_classifier

    return load_classifier("resnet18.a1_in1k", device=find_device("cpu"))


@pytest.fixture
def reviews(tmp_path):
    return Reviews(tmp_path)
