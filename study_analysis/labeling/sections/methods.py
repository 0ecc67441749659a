"""The methods section, with this study's own numbers."""

from importlib.metadata import version

from study_analysis.estimation import sampling
from study_analysis.estimation.intervals import RESAMPLES
from study_analysis.labeling.export import Export
from study_analysis.labeling.fitting import MAIN, WITH_STIMULI, Results
from study_analysis.labeling.models import PRIORS
from study_analysis.reading.people import DISPOSITIONS
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_protocol


def report_methods(report: Report, export: Export, results: Results, seed: int) -> None:
    report.section("Methods")
    report.say(" ".join([*_participants(export), *_models(results, export.is_within, seed)]))
    report_protocol(report, export.description, "Zhang et al. (2024)")


def _participants(export: Export) -> list[str]:
    answers, count = export.answers, export.people.table["disposition"].value_counts()
    who = {"real": "participants", "simulated": "simulated participants", "preview": "previews"}
    sizes = export.arms.value_counts()
    conditions = ", ".join(c if export.is_within else f"{c}: {sizes[c]}" for c in export.conditions)
    stimuli = f" to {answers['stimulus'].nunique()} stimuli" if "stimulus" in answers else ""
    varied = f". The display varied {'within' if export.is_within else 'between'} participants"
    sentences = [
        f"We analysed {len(answers):,} answers from {len(export.arms):,} {who[export.cohort]}"
        f"{stimuli}{varied if len(export.conditions) > 1 else ', in one condition'} ({conditions})."
    ]
    if export.people.has_file:
        dropped, withdrew, lost, by_protocol, by_hand, _ = count.reindex(DISPOSITIONS, fill_value=0)
        sentences.append(
            f"Of {count.sum():,} who were assigned, {dropped} did not finish and {withdrew} "
            f"withdrew; we excluded {by_protocol} by the protocol’s rules and {by_hand} by hand."
        )
        if lost:
            sentences.append(f"The answers of {lost} were lost when a backup was restored.")
    if model := export.description.provenance.get("model"):
        sentences.append(f"The predictions came from {model}.")
    if export.description.settings:
        study, bonus = export.design.study, export.design.trials.bonus_per_correct
        sentences.append(
            f"The pay was {study.currency}{study.base_pay:.2f}, and {study.currency}{bonus:.2f} "
            "for each correct label."
        )
    return sentences


def _models(results: Results, is_within: bool, seed: int) -> list[str]:
    sentences = [
        "Following Zhang et al. (2024), we modelled accuracy by Bayesian logistic regression on "
        "the full interaction of trial, condition, shift, difficulty and set size, with a "
        "correlated intercept and trial slope for each participant"
        + (", and an intercept for each participant in each condition." if is_within else ".")
    ]
    if ("path_length", MAIN) in results:
        sentences.append(
            "Path length had a zero-inflated negative binomial model with the same fixed effects "
            "in both parts, and the participants’ effects in the count part. Its priors were "
            "N(1.5, 1) for each cell’s log mean, and Exp(0.1) for the shape."
        )
    if ("accuracy", WITH_STIMULI) in results:
        sentences.append(
            "A further model of accuracy added intercepts for each stimulus, and for each "
            "stimulus in each condition."
        )
    lengths = sorted({result.fit.length for result in results.values()})
    sentences += [
        PRIORS,
        f"We ran {sampling.CHAINS} chains of NUTS in NumPyro {version('numpyro')} (seed {seed}), "
        f"each with {sampling.WARMUP} warm-up steps and "
        f"{' or '.join(f'{length:,}' for length in lengths)} draws.",
    ]
    if converged := [result.fit for result in results.values() if result.fit.has_converged]:
        sentences.append(
            f"For every reported estimate, R-hat was at most "
            f"{max(fit.r_hat.max() for fit in converged):.4f} and the effective sample size at "
            f"least {min(fit.ess.min() for fit in converged):,.0f}."
        )
    return [
        *sentences,
        "Estimates are expected values at the mean trial from the fixed effects: posterior medians "
        f"with 95% highest-density intervals. Other intervals are percentiles of {RESAMPLES:,} "
        "bootstrap resamples of participants.",
    ]
