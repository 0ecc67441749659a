"""The section that opens a report: accuracy in each condition, alone and together with the AI."""

from collections.abc import Mapping

import pandas as pd

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.labeling.design import ACCURACY, AI_ALONE, FIRST_ANSWER
from study_analysis.labeling.export import Export
from study_analysis.labeling.overall import AI, COVERAGE, FIRST, Overall
from study_analysis.labeling.sections.figures import people_figure
from study_analysis.labeling.sections.wording import listed, points
from study_analysis.reporting.report import Report

Differences = Mapping[tuple[str, str], Interval]
MAX_PAIRS = 6


def report_summary(report: Report, export: Export, overall: Overall) -> None:
    report.section("Summary")
    for name, table in overall.tables().items():
        report.csv(name, table)
    accuracy, pairs = overall.estimates[ACCURACY], overall.contrasts[ACCURACY]
    leading = leading_pairs(pairs)
    report.figure("overall", *people_figure(overall, ACCURACY))
    report.say(
        f"Accuracy was {listed(f'{share:.1%} in {name}' for name, share in accuracy.items())}."
    )
    if pairs:
        status = "No comparison was planned, so all in this report are exploratory."
        if export.design.analysis.contrasts:
            status = "Apart from the planned contrasts, all comparisons here are exploratory."
        report.say(f"{status} {_differences(leading, len(pairs))}")
    if together := _alone_and_together(export, overall):
        report.say(together)
    report.say(_scope(export))
    with report.folded("The same as tables"):
        report.table("Averages, and differences in percentage points.", _table(overall))
        if pairs:
            table = pair_table({pair: points(d) for pair, d in pairs.items()}, "Difference")
            report.table("Exploratory differences in accuracy, in percentage points.", table)
    clusters = "by participant"
    if "stimulus" in export.answers:
        clusters += " and by stimulus (Cameron, Gelbach and Miller, 2011)"
    report.method(
        f"Averages over answers have 95% intervals from standard errors clustered {clusters}: "
        "Wilson’s interval at the effective sample size for a share, and Student’s otherwise."
        + bool(pairs)
        * " Exploratory differences between conditions are not adjusted for multiple comparisons."
    )


def leading_pairs(pairs: Differences) -> Differences:
    """Return all pairs of conditions or, if they are many, those with the reference."""
    first = [reference for _, reference in pairs][:1]
    return {pair: d for pair, d in pairs.items() if len(pairs) <= MAX_PAIRS or pair[1] in first}


def pair_table(texts: Mapping[tuple[str, str], str], heading: str, sign: str = "−") -> pd.DataFrame:
    rows = {f"{name} {sign} {reference}": text for (name, reference), text in texts.items()}
    return pd.Series(rows).rename_axis("conditions").to_frame(heading)


def _differences(leading: Differences, count: int) -> str:
    clear, unclear = [], []
    for (name, reference), difference in leading.items():
        if difference.low > 0 or difference.high < 0:
            sign = 1 if difference.estimate > 0 else -1
            ends = sorted([sign * difference.low, sign * difference.high])
            size = f"{Interval(sign * difference.estimate, *ends):.1%}".replace("%", "")
            clear.append(f"{name} was {'above' if sign > 0 else 'below'} {reference} by {size}")
        else:
            unclear.append(f"{name} − {reference} ({points(difference)})")
    sentences = [f"In percentage points, {listed(clear)}."] if clear else []
    if unclear:
        unit = "" if clear else ", in percentage points,"
        sentences.append(
            f"The data do not settle the sign of the difference{unit} for {listed(unclear)}."
        )
    if count > len(leading):
        sentences.append("The table has the other pairs.")
    return " ".join(sentences)


def _alone_and_together(export: Export, overall: Overall) -> str:
    accuracy, first = overall.estimates[ACCURACY], overall.estimates[FIRST]
    aided = {name: share for name, share in accuracy.items() if name not in export.unaided}
    sentences, over_people = [], overall.against[FIRST_ANSWER]
    if baseline := export.baseline:
        sentences.append(
            f"People alone, in the condition {baseline}, scored {accuracy[baseline]:.1%}."
        )
        means = {name: overall.mean(rows) for name, rows in overall.by_condition(ACCURACY).items()}
        over_people = {name: (means[name] - means[baseline]).points() for name in aided}
    elif first:
        shares = listed(f"{share:.1%} in {name}" for name, share in first.items())
        sentences.append(f"People alone, in their first answers, scored {shares}.")
    sentences += _advisers(export, overall)
    if aided and "advice_shown" in export.answers and export.answers["advice_shown"].max() == 0:
        return " ".join([*sentences, "No advice was in view on these trials, in any condition."])
    # In a bare table from another tool, any condition might be one without predictions.
    if not (sentences and aided and (baseline or overall.estimates[COVERAGE] or first)):
        return " ".join(sentences)
    lowest, highest = (pick(aided, key=lambda name: aided[name].estimate) for pick in (min, max))
    ends = [f"{aided[name].estimate:.1%} ({name})" for name in dict.fromkeys([lowest, highest])]
    sentences.append(f"The two together scored {'from ' * (len(ends) - 1)}{' to '.join(ends)}.")
    over_ai = {name: d for name, d in overall.against[AI_ALONE].items() if name in aided}
    if over_ai:
        each = listed(f"{points(difference)} in {name}" for name, difference in over_ai.items())
        sentences.append(f"Against the AI alone on the same trials, in points, that is {each}.")
    if compared := [name for name in over_ai if name in over_people]:
        both = [name for name in compared if over_ai[name].low > 0 and over_people[name].low > 0]
        sentences.append(
            f"Together they clearly beat both people alone and the AI alone in {listed(both)}."
            if both
            else "The data do not show that the two together beat both people alone and the AI "
            f"alone in {'any condition' if len(compared) == len(aided) else listed(compared)}."
        )
    return " ".join(sentences)


def _advisers(export: Export, overall: Overall) -> list[str]:
    """Return a sentence on each adviser alone, with the conditions that it served."""
    if AI not in overall.rows:
        return []
    answers = export.answers.assign(value=export.answers["ai_correct"])
    advisers = answers.get("adviser", pd.Series("", answers.index)).fillna("")
    by_stimulus = answers.groupby("stimulus")["value"] if "stimulus" in answers else None
    if "adviser" not in answers and by_stimulus is not None and by_stimulus.nunique().max() > 1:
        advisers = answers["condition"]
    groups = [*answers.groupby(advisers.to_numpy(), observed=True)]
    sentences = []
    for name, rows in groups:
        teams = [c for c in export.conditions if c in {*rows["condition"]} - {*export.unaided}]
        if (answered := rows.dropna(subset="value")).empty or (groups[1:] and not teams):
            continue
        who = f"The adviser {name} alone (in {listed(teams)})" if groups[1:] else "The AI alone"
        sentence = f"{who}, by its top label, scored {overall.mean(answered).share():.1%}"
        if "abstained" in rows and (share := rows["abstained"].mean()) > 0:
            sentence += f" on the {1 - share:.1%} of trials that it answered"
        sentences.append(f"{sentence}.")
    return sentences


def _scope(export: Export) -> str:
    people = "one person" if len(export.arms) == 1 else f"{len(export.arms):,} people"
    text = f"These are averages over {people} and the stimuli shown. "
    if "stimulus" in export.answers:
        text += (
            "The brackets are 95% intervals, which allow for other people and for other stimuli "
            f"chosen in the same way as the {export.answers['stimulus'].nunique():,} shown."
        )
    else:
        text += (
            "The brackets are 95% intervals, which allow for other people. They can’t allow for "
            "other stimuli, because responses.csv names none."
        )
    if export.answers.groupby("condition", observed=True).apply(_people).min() < MIN_PEOPLE:
        text += f" A group of fewer than {MIN_PEOPLE} people gets no interval."
    if len(export.answers) < len(export.scored):
        advised = listed(export.answers["phase"].unique())
        text += f" Conditions are compared on the phases with advice: {advised}."
    if export.sample.quotas:
        strata = "difficulty and set size" if export.is_stratified else "class"
        text += (
            f" The stimuli are no random sample: they were chosen by {strata}, so the averages "
            "hold for this mix, and not for the data that they came from."
        )
    return text


def _people(answers: pd.DataFrame) -> int:
    return answers.index.nunique()


def _table(overall: Overall) -> pd.DataFrame:
    shares = {ACCURACY: "Accuracy", FIRST: "First answer", AI: "AI alone"}
    shares[COVERAGE] = "Display held the true label"
    columns = {
        heading: {name: f"{share:.1%}" for name, share in overall.estimates[outcome].items()}
        for outcome, heading in shares.items()
    }
    for reference, differences in overall.against.items():
        columns[f"Accuracy − {reference}"] = {name: points(d) for name, d in differences.items()}
    table = pd.DataFrame(columns, list(overall.estimates[ACCURACY]))
    return table.dropna(axis=1, how="all").rename_axis("condition")
