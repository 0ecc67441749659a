import pytest

from labeling_study.demo.setup import copy_demo_photos


@pytest.fixture(scope="session")
def demo_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo-photos")
    copy_demo_photos(folder)
    return folder
