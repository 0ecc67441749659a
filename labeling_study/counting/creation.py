"""Make a counting study. It needs no materials: each participant's pictures are drawn afresh."""

from labeling_study.counting.settings import TASK, CountingFile
from labeling_study.counting.trials.replies import check_server
from labeling_study.studies.design.lifecycle import new_study
from labeling_study.studies.models import Study


def create_study(slug: str, design: CountingFile) -> Study:
    check_server(design)
    with new_study(slug, TASK, design.model_dump(mode="json")) as study:
        return study
