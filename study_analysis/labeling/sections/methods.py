"""The methods section, written from the study's settings and from what was run."""

from study_analysis.labeling.design import Condition
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import column_of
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


def report_methods(report: Report, export: Export, models: str) -> None:
    report.section("Methods")
    report.say(" ".join(describe_study(export)))
    report.say(" ".join(report.methods))
    report.say(models or "The mixed models were left out, by --quick.")
    report_protocol(report, export.description, "Zhang et al. (2024)")


def describe_study(export: Export) -> list[str]:
    design = [*_stimuli(export), *_procedure(export)] if export.description.settings else []
    return _participants(export) + design


def _participants(export: Export) -> list[str]:
    answers, count = export.scored, export.people.table["disposition"].value_counts()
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
    if balanced := [n for n, levels in description.factors.items() if len(levels) > 1]:
        sentences.append(_balance(export, balanced))
    elif export.design.stimuli.sampling != "by_class":
        sentences.append("Trials were not balanced over any factor.")
    if description.recorded:
        sentences.append(f"We recorded {listed(description.recorded)}, without balancing.")
    if "adviser" in answers and answers["adviser"].nunique() > 1:
        sentences.append(f"The advisers were {listed(sorted({*answers['adviser'].dropna()}))}.")
    elif model := description.provenance.get("model"):
        source = "a file of a model’s saved scores" if model == "saved logits" else model
        sentences.append(f"The predictions came from {source}.")
    return sentences


def _balance(export: Export, factors: list[str]) -> str:
    phases = [phase for phase in export.design.phases if phase.scored]
    if phases and all(phase.order == "fixed" for phase in phases):
        return "Everyone had the same stimuli in the same order, which were not balanced."
    if export.is_stratified:
        cell = "cell of difficulty and set size, in each shuffled phase" if phases else "stratum"
        return f"Each participant had a fixed number of trials from each {cell}."
    shares = [
        f"{name}: {', '.join(f'{level} {share:.0%}' for level, share in found.items())}"
        for name in factors
        if column_of(name) in export.scored
        and len(found := export.scored[column_of(name)].value_counts(True, sort=False)) <= 6
    ]
    return (
        f"Each participant’s trials{' in a shuffled phase' * bool(phases)} were balanced over "
        f"{listed(factors)}, as far as the stimuli allowed, so the levels’ shares need not be "
        f"those of the data{' (' * bool(shares)}"
        f"{'; '.join(shares)}{')' * bool(shares)}."
    )


def _phases(export: Export) -> list[str]:
    described = []
    for phase in export.design.phases:
        parts = [f"{phase.count} trial{'s' * (phase.count != 1)}"]
        parts += ["with advice" if phase.advice else "without advice"]
        parts += [f"only {name} {level}" for name, level in phase.where.items()]
        parts += ["in a fixed order"] * (phase.order == "fixed")
        parts += ["with feedback"] * bool(phase.feedback) + ["not scored"] * (not phase.scored)
        if phase.scored and phase.bonus_per_correct is not None:
            parts.append(f"a bonus of {export.design.study.currency}{phase.bonus_per_correct:.2f}")
        described.append(f"{phase.name} ({', '.join(parts)})")
    sentences = [f"The phases were {listed(described)}."] if described else []
    if len(export.answers) < len(export.scored):
        sentences.append("Conditions were compared on the scored phases with advice.")
    if export.design.study.design == "interleaved":
        sentences.append("The conditions were mixed trial by trial.")
    return sentences


def _met(export: Export, condition: Condition) -> list[str]:
    """Return the sentences on what a condition's advice turned out to be, and what was told."""
    own, sentences = export.answers[export.answers["condition"] == condition.name], []
    trials = len(own)
    if "display_had_truth" in own and len(own := own.dropna(subset="display_had_truth")):
        what = "The sets" if condition.display in ("set", "dialogue") else "The advice"
        sentence = f"{what} held the true label in {own['display_had_truth'].mean():.1%} of trials"
        if len(own) < trials:
            sentence += f" with advice in view, which were {len(own) / trials:.1%} of all"
        if "display_size" in own and not condition.k and own["display_size"].max() > 1:
            sentence += f", with a mean size of {own['display_size'].mean():.1f}"
        sentences.append(f"{sentence}.")
    if condition.name in export.description.told:
        told = " ".join(export.description.told[condition.name])
        sentences += [f"People were told: “{told}”"] * bool(told)
    elif condition.display == "set":
        sentences.append(
            f"People were {'not ' * (not condition.tell_accuracy)}told the coverage that the sets "
            "were built to have."
        )
    return sentences


def _procedure(export: Export) -> list[str]:
    study, trials = export.design.study, export.design.trials
    sentences = _phases(export)
    for condition in map(export.design.condition, export.conditions):
        if condition.display:
            sentences.append(f"In {condition.name}, {_display(export, condition)}.")
            sentences += _met(export, condition)
    parts = {
        f"each item was shown for {trials.exposure_ms} ms": trials.exposure_ms,
        f"an answer had a limit of {trials.time_limit_seconds or 0:g} s": trials.time_limit_seconds,
        f"an answer took at least {trials.minimum_seconds or 0:g} s": trials.minimum_seconds,
        "the right answer was shown after each trial": trials.feedback,
        "they accepted or rejected the label shown": trials.answer == "verify",
        "they gave each label a probability": trials.answer == "probabilities",
    }
    applied = "".join(f"; {part}" for part, applies in parts.items() if applies)
    sentences.append(f"Each participant had {export.trial_count} scored trials{applied}.")
    rule = {
        "verify": "for each right decision",
        "probabilities": "times one minus the Brier score for each trial",
    }.get(trials.answer, "for each correct label")
    pay = {
        f"{study.currency}{study.base_pay:.2f}": study.base_pay,
        f"{study.currency}{trials.bonus_per_correct:.2f} {rule}": trials.bonus_per_correct,
    }
    paid = [words for words, amount in pay.items() if amount]
    return [*sentences, f"The pay was {', and '.join(paid)}." if paid else "There was no pay."]


def _display(export: Export, condition: Condition) -> str:
    explained = {f"the explanation “{name}”": True for name in condition.explanations}
    if condition.display == "none":
        return "there were no predictions" + (f", but {listed(explained)}" if explained else "")
    shown = "the AI’s predictions"
    if condition.k:
        shown = "the AI’s top label" if condition.k == 1 else f"the AI’s top {condition.k} labels"
    elif condition.display == "given":
        shown = "the labels as given"
    elif condition.display == "set":
        shown = _set(export, condition)
    elif condition.display == "dialogue":
        shown = _replies(export, condition)
    if condition.adviser:
        shown += f" from the adviser {condition.adviser}"
    extras = {"scores": condition.scores, "the item’s note": condition.note} | explained
    if one := {"given": "any confidence"}.get(condition.display, "its score" * (condition.k == 1)):
        extras = {one: extras.pop("scores"), **extras}
    if added := [name for name, is_shown in extras.items() if is_shown]:
        shown += f", with {listed(added)}"
    text = f"people {condition.first_answer * 'answered once, and then '}saw {shown}"
    text += ", if they asked" * (condition.reveal == "request")
    text += f", after {condition.delay_seconds:g} s" if condition.delay_seconds else ""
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
    rounds = f"{'up to ' * condition.early_answer}{condition.rounds}"
    return (
        f"the AI’s set only in reply to a proposal of their own (rounds: {rounds}; most "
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
