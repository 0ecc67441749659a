import tomllib
from itertools import count

import pytest

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.studies.design.lifecycle import set_state
from tests.host import with_consent

ONE_ARM = '[[conditions]]\nname = "A"\nharm = 0.1\ncomplementarity = 0.5\n'
# From 0 and with empty sets, the first errors and thresholds can be worked out on paper.
PAPER_S_WAY = "tuned_start = false\nallow_empty = true\nlog_scale = false"


@pytest.fixture
def make_counting(transactional_db):
    slugs = (f"shapes{number}" for number in count())

    def make(trials="count = 2\npractice = 0", more=ONE_ARM, way=PAPER_S_WAY, top=""):
        config = tomllib.loads(f"{top}\n" + with_consent(f"[trials]\n{trials}\n{way}\n{more}"))
        return set_state(create_study(next(slugs), CountingFile.model_validate(config)), "open")

    return make
