"""The report of the diagnosis experiment, which `collaborate` runs."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from multi_round.columns import ERRORS
from study_analysis.dialogues.outcomes import Outcomes, report_outcomes
from study_analysis.dialogues.streams import Stream, as_streams, read_dialogues, report_streams
from study_analysis.estimation.intervals import Bootstrap, Interval
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reporting.report import Report

TRANSCRIPTS = 30
COUNT = columns.integer(0, 10**6)
KEY = {"condition": columns.NAME, "dialogue": columns.PSEUDONYM}
# Each way to make sets, by the start of its columns' names, and the shares that compare them.
THRESHOLDS = {
    "": "Two",
    "same_guarantees_": "One, with the same guarantees",
    "same_coverage_": "One, with the same coverage",
}
SHARES = {"set_covers": "Holds the truth"} | {f"{kind}_error": ERRORS[kind] for kind in ERRORS}
FIELDS = {
    **KEY,
    "truth": columns.TEXT,
    "final_set": columns.TEXT,
    "ai_alone_had_truth": columns.BOOLEAN.nullable,
    **{f"{start}set_size": COUNT for start in THRESHOLDS},
    **{start + name: columns.BOOLEAN for start in THRESHOLDS for name in SHARES},
}
SEES = {"human_sees": "Human sees", "ai_sees": "AI sees"}
TURNS = {"human_set": "Human’s set", "human_message": "Human says"}
TURNS |= {"ai_set": "AI’s set", "ai_message": "AI says"}


class Export(NamedTuple):
    folder: Path
    description: Description
    cohort: str = "simulated"


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    return Export(folder, description)


def make_report(export: Export, seed: int) -> Report:
    report, (folder, description, cohort) = Report("Diagnosis dialogues", "Simulated human"), export
    streams = as_streams(folder, dialogues := read_dialogues(folder, FIELDS), cohort)
    bootstrap = Bootstrap(pd.Series("all", sorted(set(dialogues["dialogue"]))), seed)
    outcomes = Outcomes(streams, dialogues.set_index("dialogue"), bootstrap, "patients")
    _report_agents(report, folder, description, len(dialogues))
    _report_verdicts(report, outcomes)
    report_streams(report, streams, "Figures 1 and 12")
    _report_sizes(report, outcomes)
    report_outcomes(report, outcomes, "Figure 2", "estimates.csv")
    _report_transcripts(report, folder, streams)
    return report


def _report_agents(report: Report, folder: Path, description: Description, finished: int) -> None:
    report.section("What ran")
    if stopped := description.provenance.get("stopped"):
        report.warn(f"The run stopped early. {stopped}")
    agents = description.provenance.get("agents", {})
    settings = "; ".join(f"{name} = {value}" for name, value in description.settings.items())
    report.say(f"The human was played by {agents.get('human')}. The AI was {agents.get('ai')}.")
    findings = description.settings.get("ai_findings", "all")
    report.say(
        "The patients are synthetic, from DDXPlus (Fansi Tchango et al. 2022, CC BY 4.0). The "
        f"human saw age, sex and the first symptoms, and held two diagnoses. The AI saw {findings} "
        f"of the other findings. Alone, it gives its two likeliest diagnoses. Settings: {settings}."
    )
    if usage := description.provenance.get("usage"):
        caption = "Calls to language models, over all runs in this folder."
        report.table(caption, pd.DataFrame(usage).T.rename_axis("Model"), spec=",")
    failures = columns.read_table(folder / "failures.csv", {"reason": columns.TEXT})
    report.say(f"Dialogues finished: {finished:,}. Failed, with no update: {len(failures):,}.")
    if len(failures):
        reasons = failures.groupby("reason").size().nlargest(10).to_frame("Dialogues")
        report.table("Why replies failed. Each failure is in failures.csv.", reasons)


def _report_verdicts(report: Report, outcomes: Outcomes) -> None:
    means, gains, savings, table = outcomes.bootstrap.means, {}, {}, {}
    for stream in outcomes.streams:
        rows, name = outcomes.of(stream), stream.title
        alone = np.fmax(means(rows["first_had_truth"]), means(rows["ai_alone_had_truth"]))
        gains[name] = Interval.percentile(means(rows["final_had_truth"]) - alone)
        savings[name] = outcomes.bootstrap.mean(rows["same_guarantees_set_size"] - rows["set_size"])
        table[name] = {
            "Points gained over the better alone": f"{gains[name]:+.1%}",
            "Labels saved by two": f"{savings[name]:+.2f}",
        }
    report.section("Did it help?")
    report.say(f"Did the pair beat the better of the two alone? {_verdict(gains)}")
    report.say(f"Did two thresholds give smaller sets than one? {_verdict(savings)}")
    report.table(
        f"Differences on the same patients, {outcomes.intervals}. The sets with one threshold for "
        "all labels come from the same probabilities, with the same guarantees, and were never "
        "shown. A difference is clear if its interval leaves out 0. The intervals hold the "
        "thresholds’ path fixed, so set sizes vary more than this from seed to seed.",
        pd.DataFrame(table).T.rename_axis("Stream"),
    )


def _verdict(differences: Mapping[str, Interval]) -> str:
    """Return a sentence for each answer that the streams give, such as "Yes, in every stream."."""
    streams = defaultdict(list)
    for title, (_, low, high) in differences.items():
        answer = "Yes" if low > 0 else "No" if high < 0 else "It is unclear"
        streams[answer].append(title)
    if len(streams) == 1:
        return f"{answer}, in every stream."
    return " ".join(f"{answer}, with {'; '.join(titles)}." for answer, titles in streams.items())


def _report_sizes(report: Report, outcomes: Outcomes) -> None:
    table = {}
    for stream in outcomes.streams:
        rows = outcomes.of(stream)
        for start, thresholds in THRESHOLDS.items():
            sizes = rows[f"{start}set_size"]
            table[stream.title, thresholds] = {
                "Mean size": f"{outcomes.bootstrap.mean(sizes):.2f}",
                "Median": f"{sizes.median():g}",
                "Empty": f"{(sizes == 0).mean():.1%}",
                **{title: f"{rows[start + name].mean():.1%}" for name, title in SHARES.items()},
            }
    report.table(
        "The AI’s last set, beside online conformal sets that have one threshold for all labels. "
        "One keeps both guarantees, and the other aims at the coverage of the two thresholds. "
        f"Sizes are given {outcomes.intervals}.",
        pd.DataFrame(table).T.rename_axis(["Stream", "Thresholds"]),
    )


def _report_transcripts(report: Report, folder: Path, streams: list[Stream]) -> None:
    def read(file: str, key: Mapping[str, columns.Field], texts: Mapping[str, str]) -> pd.DataFrame:
        fields = {**key, **dict.fromkeys(texts, columns.TEXT.nullable)}
        table = columns.read_table(folder / file, fields).set_index([*key]).sort_index()
        return table.reindex(columns=[*texts]).astype(object).rename(columns=texts)

    report.section("Transcripts")
    report.say(f"Up to {TRANSCRIPTS} from each stream, evenly spaced. All are in rounds.csv.")
    rounds = read("rounds.csv", KEY | {"round": COUNT}, TURNS).fillna({"AI’s set": "(empty)"})
    cases = read("cases.csv", {"dialogue": KEY["dialogue"]}, SEES)
    for stream in streams:
        places = np.unique(np.linspace(0, len(stream.dialogues) - 1, TRANSCRIPTS).astype(int))
        with report.folded(stream.title):
            for _, row in stream.dialogues.iloc[places].iterrows():
                errors = [name for kind, name in ERRORS.items() if row[f"{kind}_error"]]
                with report.folded(f"{row['dialogue']}: {', '.join([row['truth'], *errors])}"):
                    report.table("What each side knew.", cases.loc[[row["dialogue"]]], words=2)
                    caption = f"The human’s final set was {row['final_set']}."
                    report.table(caption, rounds.loc[stream.name].loc[row["dialogue"]], words=4)
