"""Read and check everything that a job names, before the long run."""

from stimuli_pipeline.inputs.photos import Photos
from stimuli_pipeline.inputs.reading import Inputs
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.settings import StimuliSettings


def read_inputs(
    job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
) -> Inputs:
    return (Photos if job.images else Inputs)(job, settings, processes, notes)
