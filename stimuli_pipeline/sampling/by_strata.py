"""The paper's sampler: the typical pictures of each stratum of shift, difficulty and set size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import CELLS, CLEAN, Pool, Stratum
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.sampling.held_out import uniforms
from stimuli_pipeline.sampling.samples import Request, Sample
from stimuli_pipeline.sampling.strata import OTHER_SAMPLERS, PAPER_BAND, Band, Thresholds, find_pool
from user_errors import phrase


@dataclass(frozen=True)
class StratumSample(Sample):
    stratum: Stratum
    band: Band
    thresholds: Thresholds

    def still_holds(self, outcomes: Outcomes) -> bool:
        return bool(self.thresholds.holds(self.stratum, outcomes)[0])


def sample_strata(request: Request) -> list[StratumSample]:
    """Shuffle each stratum's pool, after the photos that the authors gave it."""
    held_out, given, samples = request.held_out, request.given, []
    settings, thresholds = (
        held_out.settings,
        held_out.calibration and held_out.calibration.thresholds,
    )
    assert thresholds
    taken = {item.checksum for items in (request.barred, *given.values()) for item in items}
    for stratum, quota in settings.quotas().items():
        corruption, first = stratum.corruption, given.get(stratum, [])
        outcomes, items = held_out.outcomes[corruption], held_out.split.under(corruption)
        holds = thresholds.holds(stratum, outcomes)
        rows = np.flatnonzero(holds & [item.checksum not in taken for item in items])
        admission = uniforms([items[row] for row in rows], settings.seed, "pool", corruption)
        band = find_pool(outcomes.set_size[rows], admission, settings.candidates)
        members = [items[row] for row in rows[band.rows]]
        # New random numbers: the size-1 pictures were admitted for having the lowest.
        order = np.argsort(uniforms(members, settings.seed, "draw", corruption), kind="stable")
        pool = Pool(
            name=str(stratum),
            quota=quota,
            practice_rank=stratum.practice_rank,
            items=len(members),
            coverage=held_out.coverage(members, corruption),
        )
        samples.append(
            StratumSample(
                pool,
                prefix="-".join(stratum),
                corruption=corruption,
                factors=stratum.factors,
                items=[*first, *(members[place] for place in order)],
                wanted=settings.candidates,
                given=len(first),
                stratum=stratum,
                band=band,
                thresholds=thresholds,
            )
        )
    _check_quotas(samples, settings.quotas(), len(request.class_names), request.notes.noun)
    if given:
        request.notes.add(
            "The stimuli's photos, corruptions and strata are the authors'. Pictures and sets were "
            "made afresh, so a stimulus may not meet this run's thresholds for its stratum."
        )
    if settings.match_top_k:
        request.notes.add(
            "The strata favour hard items, so on the stimuli the sets will not cover as top-"
            f"{settings.match_top_k} does.",
            OTHER_SAMPLERS,
        )
    if widened := sum(sample.band.span != PAPER_BAND for sample in samples):
        request.notes.add(
            f"{request.notes.noun.title()}s were few, so the band of set sizes was widened beyond "
            f"the 45th to 55th percentile in {widened} of {len(samples)} strata."
        )
    return samples


def _check_quotas(
    samples: list[StratumSample], quotas: Mapping[Stratum, int], classes: int, noun: str
) -> None:
    """Stop if a stratum has too few items, and give the settings that would fit."""
    stock = {sample.stratum: len(sample.items) for sample in samples}
    if not (short := [stratum for stratum, quota in quotas.items() if stock[stratum] < quota]):
        return
    # One photo of a full stratum is kept back, so that one is left for the practice trial.
    fitting = {s: min(quota, max(0, stock[s] - 1)) for s, quota in quotas.items()}
    settings = []
    for name, is_clean in (("clean", True), ("corrupted", False)):
        if strata := [s for s in quotas if (s.corruption == CLEAN) == is_clean]:
            counts = (
                f"{'_'.join(cell)} = {min(fitting[s] for s in strata if s.cell == cell)}"
                for cell in CELLS
            )
            settings.append(f"{name} = {{ {', '.join(counts)} }}")
    remedy = (
        "With two classes no set is large, so to keep them, the large strata must be 0. Write"
        if classes == 2
        else f"Or use more {noun}s, or write"
    )
    raise PipelineError(
        f"There are too few {noun}s for the design.\n"
        + bullets([f"{s}: needs {quotas[s]}, has {counted(stock[s], noun)}" for s in short]),
        phrase("\n{other}", other=OTHER_SAMPLERS),
        phrase(
            "\n{remedy} this under [stimuli] in the study.toml that you give to "
            "--config, and ask for no more under [trials]:\n{lines}",
            page="",
            remedy=remedy,
            lines=bullets(settings),
        ),
    )
