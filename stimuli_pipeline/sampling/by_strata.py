"""The paper's sampler: the typical pictures of each stratum of shift, difficulty and set size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import CELLS, CLEAN, Stratum
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.sampling.advice_source import AdviceSource
from stimuli_pipeline.sampling.samples import Request, Sample
from stimuli_pipeline.sampling.strata import OTHER_SAMPLERS, PAPER_BAND, Band, find_pool
from user_errors import phrase


@dataclass(frozen=True, kw_only=True)
class StratumSample(Sample):
    band: Band


def sample_strata(request: Request) -> list[StratumSample]:
    """Shuffle each stratum's pool, after the photos that the authors gave it."""
    adviser, _, barred, given = request
    settings, notes, samples = adviser.settings, adviser.notes, {}
    thresholds = adviser.calibration and adviser.calibration.thresholds
    assert thresholds
    taken = {item.checksum for item in (*barred, *given)}
    for stratum, quota in settings.quotas().items():
        shift, first = stratum.corruption, [p for p in given if given[p].stratum == stratum]
        outcomes, items = adviser.outcomes[shift], adviser.split.under(shift)
        rows = np.flatnonzero(thresholds.holds(stratum, outcomes))
        rows = rows[[items[row].checksum not in taken for row in rows]]
        # These are not the numbers that shuffle, as the lowest admit a picture of size 1.
        admission = adviser.uniforms([items[row] for row in rows], "pool", shift)
        band = find_pool(outcomes.set_size[rows], admission, settings.candidates)
        members = [items[row] for row in rows[band.rows]]
        samples[stratum] = StratumSample(
            pool=adviser.pool(str(stratum), members, shift, quota, stratum.practice_rank),
            prefix="-".join(stratum),
            shift=shift,
            factors=stratum.factors,
            items=first + adviser.shuffled(members, shift),
            wanted=settings.candidates,
            given=len(first),
            stratum=stratum,
            band=band,
        )
    _check_quotas({stratum: len(sample.items) for stratum, sample in samples.items()}, adviser)
    if given:
        notes.add(
            "The stimuli's photos, corruptions and strata are the authors'. Pictures and sets were "
            "made afresh, so a stimulus may not meet this run's thresholds for its stratum."
        )
    if k := settings.match_top_k:
        problem = "The strata favour hard items, so on the stimuli the sets will not cover as"
        notes.add(f"{problem} top-{k} does.", OTHER_SAMPLERS)
    if widened := sum(sample.band.span != PAPER_BAND for sample in samples.values()):
        notes.add(
            f"{notes.noun.title()}s were few, so the band of set sizes was widened beyond the 45th "
            f"to 55th percentile in {widened} of {len(samples)} strata."
        )
    return list(samples.values())


def _check_quotas(stock: Mapping[Stratum, int], adviser: AdviceSource) -> None:
    """Stop if a stratum has too few items, and give the settings that would fit."""
    quotas, noun, lines = adviser.settings.quotas(), adviser.notes.noun, []
    if not (short := [stratum for stratum, quota in quotas.items() if stock[stratum] < quota]):
        return
    # One photo of a full stratum is kept back, so that one is left for the practice trial.
    fitting = {s: min(quota, max(0, stock[s] - 1)) for s, quota in quotas.items()}
    for name, shifts in (("clean", [CLEAN]), ("corrupted", adviser.settings.corruptions)):
        counts = (f"{'_'.join(c)} = {min(fitting[Stratum(s, *c)] for s in shifts)}" for c in CELLS)
        lines += [f"{name} = {{ {', '.join(counts)} }}"] if shifts else []
    remedy = f"Or use more {noun}s, or write"
    if len(adviser.classes) == 2:
        remedy = "With two classes no set is large, so the large strata must be 0. Write"
    raise PipelineError(
        f"There are too few {noun}s for the design.\n"
        + bullets([f"{s}: needs {quotas[s]}, has {counted(stock[s], noun)}" for s in short]),
        phrase("\n{other}", other=OTHER_SAMPLERS),
        phrase(
            "\n{remedy} this under [stimuli] in the study.toml that you give to "
            "--config, and ask for no more under [trials]:\n{lines}",
            page="",
            remedy=remedy,
            lines=bullets(lines),
        ),
    )
