import tomllib
from itertools import count

import pytest
from django.contrib.auth.models import User
from django.test import Client

from labeling_study.labeling.design import loading
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import bundle_folder, open_bundle
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.models import Cohort
from tests.host import read_csv, with_consent

SHORT = "[trials]\nclean = 1\ncorrupted = 0\n"


@pytest.fixture
def stored_bundle(bundle):
    # It is kept between tests, unless one deletes the last study that uses it.
    folder = bundle_folder(bundle.checksum)
    return open_bundle(folder) if folder.exists() else loading.store_bundle(bundle.folder)


@pytest.fixture
def make_study(transactional_db, stored_bundle):
    slugs = (f"study{number}" for number in count())

    def make(config="", is_open=True):
        design = StudyFile.model_validate(
            tomllib.loads(with_consent(config) if is_open else config)
        )
        study = loading.make_study(stored_bundle, next(slugs), design)
        return set_state(study, "open") if is_open else study

    return make


@pytest.fixture
def load_design(transactional_db):
    """Return a function that makes a draft study from any bundle and a config."""
    slugs = (f"own{number}" for number in count())

    def load(bundle, config=""):
        design = StudyFile.model_validate(tomllib.loads(config))
        return loading.load_study(bundle.folder, next(slugs), design)

    return load


@pytest.fixture
def researcher(transactional_db):
    client = Client()
    client.force_login(User.objects.create(username="researcher"))
    return client


@pytest.fixture
def short_study(make_study):
    return make_study(SHORT)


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
