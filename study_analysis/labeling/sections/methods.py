"""The methods section, written from the study's settings and from what was run."""

from importlib.metadata import version

from study_analysis.estimation import sampling
from study_analysis.labeling.design import Condition
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import column_of
from study_analysis.labeling.fitting import MAIN, WITH_STIMULI, Results
from study_analysis.labeling.sections.wording import listed
from study_analysis.reading.people import DISPOSITIONS
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_protocol

SAMPLERS = {
    "strata": "drawn from strata of difficulty and set size",
    "random": "drawn at random from the held-out items",
    "by_class": "drawn from the held-out items by class, in equal numbers where a class had enough",
    "all": "dealt from all the held-out items",
}


def report_methods(report: Report, export: Export, results: Results, seed: int) -> None:
    report.section("Methods")
    report.say(" ".join(describe_study(export)))
    report.say(" ".join(report.methods))
    report.say(" ".join([*_models(export, results), *_sampler(results, seed)]))
    report_protocol(report, export.description, "Zhang et al. (2024)")


def describe_study(export: Export) -> list[str]:
    design = [*_stimuli(export), *_procedure(export)] if export.description.settings else []
    return _participants(export) + design


def _participants(export: Export) -> list[str]:
    answers, count = export.answers, export.people.table["disposition"].value_counts()
    who = {"real": "participants", "simulated": "simulated participants", "preview": "previews"}
    sizes = export.arms.value_counts()
    conditions = ", ".join(c if export.is_within else f"{c}: {sizes[c]}" for c in export.conditions)
    stimuli = f" to {answers['stimulus'].nunique():,} stimuli" if "stimulus" in answers else ""
    varied = f". The condition varied {'within' if export.is_within else 'between'} participants"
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
    return sentences


def _stimuli(export: Export) -> list[str]:
    description, answers = export.description, export.answers
    classes = f" in {len(description.classes):,} classes" if description.classes else ""
    how = SAMPLERS.get(export.design.stimuli.sampling, "chosen by the researchers")
    sentences = [f"The stimuli were {description.item_kind}s{classes}, {how}."]
    if export.is_stratified and (share := (answers[column_of("shift")] == "out").mean()):
        sentences.append(f"In {share:.0%} of the trials, the picture was corrupted or shifted.")
    if model := description.provenance.get("model"):
        source = "a file of a model’s saved scores" if model == "saved logits" else model
        sentences.append(f"The predictions came from {source}.")
    return sentences


def _procedure(export: Export) -> list[str]:
    study, trials = export.design.study, export.design.trials
    conditions = map(export.design.condition, export.conditions)
    sentences = [f"In {c.name}, {_display(export, c)}." for c in conditions if c.display]
    parts = {
        f"each item was shown for {trials.exposure_ms} ms": trials.exposure_ms,
        f"an answer had a limit of {trials.time_limit_seconds or 0:g} s": trials.time_limit_seconds,
        "the right answer was shown after each trial": trials.feedback,
    }
    applied = "".join(f"; {part}" for part, applies in parts.items() if applies)
    sentences.append(f"Each participant had {export.trial_count} scored trials{applied}.")
    pay = {
        f"{study.currency}{study.base_pay:.2f}": study.base_pay,
        f"{study.currency}{trials.bonus_per_correct:.2f} for each correct label": (
            trials.bonus_per_correct
        ),
    }
    paid = [words for words, amount in pay.items() if amount]
    return [*sentences, f"The pay was {', and '.join(paid)}." if paid else "There was no pay."]


def _display(export: Export, condition: Condition) -> str:
    if condition.display == "none":
        return "there were no predictions"
    shown = "the AI’s predictions"
    if condition.k:
        shown = "the AI’s top label" if condition.k == 1 else f"the AI’s top {condition.k} labels"
    elif condition.display == "set":
        shown = _set(export, condition)
    elif condition.display == "dialogue":
        shown = _replies(export, condition)
    extras = {"scores": condition.scores, "the item’s note": condition.note}
    if condition.k == 1:
        extras = {"its score": extras.pop("scores"), **extras}
    if added := [name for name, is_shown in extras.items() if is_shown]:
        shown += f", with {listed(added)}"
    text = f"people {condition.first_answer * 'answered once, and then '}saw {shown}"
    if condition.limit_answers:
        text += (
            ", and could choose another label only through an “Other” button"
            if condition.other_button
            else ", and could choose no other label"
        )
    return text


def _replies(export: Export, condition: Condition) -> str:
    limit = min(condition.max_labels, len(export.description.classes) - 1)
    score = "min(1, log p / log(0.01 / the number of classes))" if condition.log_scale else "1 − p"
    return (
        f"the AI’s set only in reply to a proposal of their own (rounds: {condition.rounds}; most "
        f"labels in a proposal: {limit}; ε = {condition.harm:g} with {condition.harm_rule}; "
        f"δ = {condition.complementarity:g} with {condition.complementarity_rule}; "
        f"η = {condition.step:g}; scores of {score}; thresholds that started "
        f"{'from values tuned on simulated dialogues' if condition.tuned_start else 'at 0'}"
        f"{'' if condition.allow_empty else '; the likeliest label in place of an empty set'})"
    )


def _set(export: Export, condition: Condition) -> str:
    stimuli, answers = export.design.stimuli, export.answers
    alphas = [condition.alpha or stimuli.alpha]
    if "alpha" in answers:
        alphas = (
            sorted({*answers["alpha"][answers["condition"] == condition.name].dropna()}) or alphas
        )
    level = f"α = {alphas[0]:.3g}"
    if condition.random_alpha:
        level = f"α drawn for each trial, from {alphas[0]:.3g} to {alphas[-1]:.3g}"
    elif stimuli.match_top_k and not condition.alpha:
        level += f", chosen to match the coverage of the top {stimuli.match_top_k}"
    group = condition.coverage_for or stimuli.coverage_for
    each = "class" if group == "class" else f"level of {group}"
    thresholds = "one threshold for all items" if group == "all" else f"a threshold for each {each}"
    method = (condition.method or stimuli.method).upper()
    return f"a conformal prediction set ({method}; {level}; {thresholds}; never empty)"


def _models(export: Export, results: Results) -> list[str]:
    has_slopes = results["accuracy", MAIN].data.trial is not None
    is_compared = len(export.conditions) > 1
    terms = [*["trial"] * has_slopes, *["condition"] * is_compared, *export.varied]
    fixed = f"the full interaction of {listed(terms)}" if terms[1:] else "".join(terms)
    own = "a correlated intercept and trial slope" if has_slopes else "an intercept"
    sentences = [
        "Following Zhang et al. (2024), we modelled accuracy by Bayesian logistic regression on "
        f"{fixed or 'a constant'}, with {own} for each participant"
        + (
            ", and an intercept for each participant in each condition."
            if export.is_within
            else "."
        )
    ]
    if ("accuracy", WITH_STIMULI) in results:
        sentences.append(
            "The model that we report first added an intercept for each stimulus"
            + (", and for each stimulus in each condition." if is_compared else ".")
        )
    priors = ["N(0, 1.5) for each cell’s logit", "half-N(0, 1) for standard deviations"]
    if has_slopes:
        priors += ["N(0, 0.5) for slopes per standard deviation of the trial number"]
        priors += ["LKJ(2) for the correlation"]
    sentences.append(f"Priors were {listed(priors)}.")
    if ("path_length", MAIN) in results:
        sentences.append(
            "Path length had a zero-inflated negative binomial model with the same fixed effects "
            "in both parts, and the participants’ effects in the count part. Its further priors "
            "were N(1.5, 1) for each cell’s log mean, and Exp(0.1) for the shape."
        )
    return [
        *sentences,
        f"A model’s estimates are expected values{has_slopes * ' at the mean trial'} from the "
        "fixed effects: posterior medians with 95% highest-density intervals"
        + (", or equal-tailed ones for path length." if ("path_length", MAIN) in results else "."),
    ]


def _sampler(results: Results, seed: int) -> list[str]:
    lengths = sorted({result.fit.length for result in results.values()})
    sentences = [
        f"We ran {sampling.CHAINS} chains of NUTS in NumPyro {version('numpyro')} (seed {seed}), "
        f"each with {sampling.WARMUP} warm-up steps and "
        f"{' or '.join(f'{length:,}' for length in lengths)} draws."
    ]
    if converged := [result.fit for result in results.values() if result.fit.has_converged]:
        sentences.append(
            f"For every estimate that we report from a model, R-hat was at most "
            f"{max(fit.r_hat.max() for fit in converged):.4f} and the effective sample size at "
            f"least {min(fit.ess.min() for fit in converged):,.0f}."
        )
    return sentences
