from django.conf import settings

from labeling_study.hosting.scratch import scratch
from labeling_study.studies.privacy.erasure import withdraw
from tests.labeling_study.visitor import Visitor


def test_an_erasure_sweeps_up_what_a_killed_process_left_and_no_folder_in_use(study):
    (left := settings.HOME / ".scratch-left" / "files").mkdir(parents=True)
    with scratch() as folder:
        withdraw(Visitor(study).consent().record)
        assert (folder.exists(), left.exists()) == (True, False)
    assert not list(settings.HOME.glob(".scratch-*"))
