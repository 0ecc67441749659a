import tomllib
from itertools import count

import pytest

from labeling_study.labeling.loading import load_study
from labeling_study.labeling.study_file import StudyFile
from labeling_study.studies.export import export_study
from labeling_study.studies.models import Cohort
from tests.host import read_csv


@pytest.fixture
def make_study(transactional_db, bundle):
    slugs = (f"study{number}" for number in count())

    def make(config=""):
        return load_study(
            bundle.folder, next(slugs), StudyFile.model_validate(tomllib.loads(config))
        )

    return make


@pytest.fixture
def study(make_study):
    return make_study()


@pytest.fixture
def export(tmp_path):
    folders = (tmp_path / f"export{number}" for number in count())

    def run(study, cohorts=Cohort.values, **options):
        export_study(study, out := next(folders), cohorts, **options)
        return {path.stem: read_csv(path) for path in out.glob("*.csv")}

    return run
