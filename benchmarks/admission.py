"""How long a newcomer holds the write lock, with many stimuli and after many people.

    python -m benchmarks.admission

The times are this process's CPU time. DATABASE_URL may name an empty PostgreSQL database. The
stimuli are made up, and the crowd's trials are those of its first 20, copied. So the first
newcomer after a crowd has finished counts all their trials, as the first after an upgrade does.
"""

import gc
import os
import statistics
import time
import tomllib
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import django

from stimuli_pipeline.bundle import BundleWriter, TextBlock
from stimuli_pipeline.settings import StimuliSettings
from tests.bundles import add_candidate, finish, make_bundle, make_pool
from wordnet_tree import LabelTree

STIMULI, CROWD, TIMED = 10_000, 2_000, 20
CONDITIONS = "".join(f'[[conditions]]\nname = "{name}"\ndisplay = "none"\n' for name in "abcd")
LONG = f'{CONDITIONS}[trials]\ncount = 300\npractice = 0\nanswer = "buttons"\n'
LONG_STRATA = f"{CONDITIONS}[trials]\nclean = 15\ncorrupted = 60\npractice = 0\n"
PHASES = f'{CONDITIONS}[study]\ndesign = "interleaved"\n[trials]\npractice = 0\n' + "".join(
    f'[[phases]]\nname = "p{n}"\ncount = 100\n{more}\n'
    for n, more in enumerate(['order = "fixed"', 'where = { f0 = "1" }', ""])
)


def write_texts(folder: Path, settings: StimuliSettings, pools: dict[str, dict[str, str]]) -> Path:
    """Write a bundle with equally many stimuli in each pool, which has these levels of factors."""
    writer, candidates, names = BundleWriter(folder), [], list(pools)
    for number in range(STIMULI):
        pool = names[number % len(names)]
        fields = {"blocks": [TextBlock(text=f"Text {number}")]}
        candidates.append(
            add_candidate(writer, f"t{number}", pool, [0, 1], 1, factors=pools[pool], **fields)
        )
    listed = [make_pool(name, None) for name in names]
    return finish(writer, LabelTree.flat(["no", "yes"]), settings, listed, candidates, 0).folder


def main(folder: Path) -> None:
    from django.core.management import call_command
    from django.db import connection, transaction
    from django.utils import timezone

    from labeling_study.hosting.data_folder import make_data_folder
    from labeling_study.hosting.server import GC_THRESHOLD
    from labeling_study.labeling.design.loading import load_study
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.labeling.models import Trial
    from labeling_study.studies.enrolment.assignment import admit
    from labeling_study.studies.enrolment.tokens import CohortToken
    from labeling_study.studies.locks import find_study

    gc.set_threshold(GC_THRESHOLD)
    make_data_folder()
    call_command("migrate", verbosity=0)
    keys = (f"{number:032}" for number in count())
    fields = Trial._meta.concrete_fields
    copied = ", ".join(f'"{f.column}"' for f in fields if f.name not in ("id", "participant"))

    def admissions(slug: str) -> str:
        times = []
        for _ in range(TIMED):
            study, start = find_study(slug), time.process_time()
            admit(study, CohortToken("simulated"), next(keys))
            times.append(1000 * (time.process_time() - start))
        return (
            f"{statistics.median(times):.0f} ms (first {times[0]:.0f}, most {max(times[1:]):.0f})"
        )

    @transaction.atomic
    def add_crowd(slug: str, **state: object) -> None:
        people = find_study(slug).participants
        first, start = list(people.order_by("pk").values()[:TIMED]), people.count() + 1
        for number in range(start, start + CROWD):
            like = first[number % TIMED]
            new = people.create(**like | state | {"id": None, "number": number, "key": next(keys)})
            connection.cursor().execute(
                f"INSERT INTO labeling_trial (participant_id, {copied}) "
                f"SELECT {new.pk}, {copied} FROM labeling_trial WHERE participant_id = {like['id']}"
            )

    plain, strata = StimuliSettings(sampling="all"), StimuliSettings()
    crossed = {f"p{n}": {f"f{f}": str(n // 10**f % 10) for f in range(3)} for n in range(1000)}
    by_stratum = {str(stratum): stratum.factors for stratum in strata.quotas()}
    cases = {
        "The paper's design": (make_bundle(folder / "paper").folder, ""),
        "300 of 10,000": (write_texts(folder / "plain", plain, {"all": {}}), LONG),
        "The same, in 1,000 pools by 3 factors": (write_texts(folder / "x", plain, crossed), LONG),
        "The same, interleaved in 3 phases": (folder / "x", PHASES),
        "The same, by strata": (write_texts(folder / "strata", strata, by_stratum), LONG_STRATA),
    }
    for number, (name, (bundle, config)) in enumerate(cases.items()):
        load_study(bundle, slug := f"s{number}", StudyFile.model_validate(tomllib.loads(config)))
        print(f"{name}: {admissions(slug)}", flush=True)
        add_crowd(slug, has_left=True)
        print(f"  after {CROWD:,} have left: {admissions(slug)}", flush=True)
        add_crowd(slug, finished_at=timezone.now())
        print(f"  and {CROWD:,} have finished: {admissions(slug)}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["LABELING_STUDY_HOME"] = f"{scratch}/data"
        os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
        django.setup()
        main(Path(scratch))
