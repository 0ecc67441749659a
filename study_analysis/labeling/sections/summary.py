"""The section that opens a report: accuracy in each condition, alone and together with the AI."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.labeling.export import Export
from study_analysis.labeling.overall import ACCURACY, AI, COVERAGE, FIRST, Overall
from study_analysis.labeling.sections.wording import listed, points
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

Differences = Mapping[tuple[str, str], Interval]
MAX_PAIRS = 6


def report_summary(report: Report, export: Export, overall: Overall) -> None:
    report.section("Summary")
    for name, table in overall.tables().items():
        report.csv(name, table)
    accuracy, pairs = overall.estimates[ACCURACY], overall.contrasts[ACCURACY]
    leading = leading_pairs(pairs)
    caption = "Accuracy in each condition" + bool(pairs) * ", and the differences"
    report.figure("overall", f"{caption}, with 95% intervals.", _figure(export, overall, leading))
    report.say(
        f"Accuracy was {listed(f'{share:.1%} in {name}' for name, share in accuracy.items())}."
    )
    if pairs:
        report.say(_differences(leading, len(pairs)))
    if together := _alone_and_together(export, overall):
        report.say(together)
    report.say(_scope(export))
    with report.folded("The same as tables"):
        report.table("Averages, and differences in percentage points.", _table(overall))
        if pairs:
            table = pair_table({pair: points(d) for pair, d in pairs.items()}, "Difference")
            report.table("Differences in accuracy, in percentage points.", table)
    clusters = "by participant"
    if "stimulus" in export.answers:
        clusters += " and by stimulus (Cameron, Gelbach and Miller, 2011)"
    report.method(
        f"Averages over answers have 95% intervals from standard errors clustered {clusters}: "
        "Wilson’s interval at the effective sample size for a share, and Student’s otherwise."
        + bool(pairs)
        * " Differences between conditions are not adjusted for multiple comparisons."
    )


def leading_pairs(pairs: Differences) -> Differences:
    """Return all pairs of conditions or, if they are many, those with the first condition."""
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
    sentences, over_people = [], overall.against[FIRST]
    if baseline := export.baseline:
        sentences.append(
            f"People alone, in the condition {baseline}, scored {accuracy[baseline]:.1%}."
        )
        pairs = overall.contrasts[ACCURACY]
        over_people = {name: pairs[name, baseline] for name in aided}
    elif first:
        shares = listed(f"{share:.1%} in {name}" for name, share in first.items())
        sentences.append(f"People alone, in their first answers, scored {shares}.")
    if overall.ai_alone:
        sentences.append(f"The AI alone, by its top label, scored {overall.ai_alone:.1%}.")
    # In a bare table from another tool, any condition might be one without predictions.
    if not (sentences and aided and (baseline or overall.estimates[COVERAGE] or first)):
        return " ".join(sentences)
    lowest, highest = (pick(aided, key=lambda name: aided[name].estimate) for pick in (min, max))
    ends = [f"{aided[name].estimate:.1%} ({name})" for name in dict.fromkeys([lowest, highest])]
    sentences.append(f"The two together scored {'from ' * (len(ends) - 1)}{' to '.join(ends)}.")
    over_ai = {name: overall.against[AI][name] for name in aided if overall.ai_alone}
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
    for outcome, heading in {FIRST: "Accuracy − first answer", AI: "Accuracy − AI alone"}.items():
        columns[heading] = {name: points(d) for name, d in overall.against[outcome].items()}
    table = pd.DataFrame(columns, list(overall.estimates[ACCURACY]))
    return table.dropna(axis=1, how="all").rename_axis("condition")


def _figure(export: Export, overall: Overall, pairs: Differences) -> Figure:
    accuracy = overall.estimates[ACCURACY]
    height = max(2.8, 0.25 * len(pairs))
    figure, (left, *right) = plotting.panels(1, 1 + bool(pairs), (4.8, height))
    for x, (name, interval) in enumerate(accuracy.items()):
        plotting.plot_interval(left, x, interval, plotting.colour(x))
        if name in overall.estimates[FIRST]:
            first = overall.estimates[FIRST][name].estimate
            left.plot(x - 0.15, first, "o", color="black", fillstyle="none", label="First answer")
    if ai := overall.ai_alone:
        left.axhline(ai.estimate, color="black", linestyle="--", linewidth=1, label="AI alone")
    names = [name + "\n(people alone)" * (name == export.baseline) for name in accuracy]
    plotting.label_ticks(left, names, room=60)
    left.set(ylabel="Accuracy", ylim=np.clip(left.get_ylim() + np.array([-0.05, 0.05]), 0, 1.02))
    left.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in right:
        axes.axvline(0, color="black", linewidth=0.8)
        for y, ((name, _), difference) in enumerate(pairs.items()):
            estimate, low, high = 100 * np.array(list(difference))
            colour = plotting.colour(export.conditions.index(name))
            axes.plot([low, high], [y, y], color=colour, linewidth=2)
            axes.plot(estimate, y, "o", color=colour, markersize=5)
        axes.set_yticks(range(len(pairs)), [" − ".join(pair) for pair in pairs])
        axes.set(xlabel="Difference, in percentage points", ylim=(len(pairs) - 0.4, -0.6))
        axes.grid(False, axis="y")
    plotting.legend_below(figure)
    return figure
