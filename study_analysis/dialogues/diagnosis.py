"""The report of the diagnosis experiment, which `collaborate` runs."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from study_analysis.dialogues.outcomes import Outcomes, report_outcomes
from study_analysis.dialogues.streams import (
    Export,
    Stream,
    as_streams,
    read_dialogues,
    report_streams,
)
from study_analysis.estimation.intervals import Bootstrap, Interval
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reporting.report import Report

TRANSCRIPTS = 30
METHODS = {
    "": "Two",
    "same_guarantees_": "One, with the same guarantees",
    "same_coverage_": "One, with the same coverage",
}
MEASURES = {
    "set_covers": "Holds the truth",
    "harm_error": "Harm",
    "complementarity_error": "Complementarity error",
}
FIELDS = {
    "truth": columns.TEXT,
    "final_set": columns.TEXT,
    "ai_alone_had_truth": columns.BOOLEAN.nullable,
    **{f"{method}set_size": columns.integer(0, 10**6) for method in METHODS},
    **{method + measure: columns.BOOLEAN for method in METHODS for measure in MEASURES},
}
TURNS = {"human_set": "Human’s set", "human_message": "Human says"}
TURNS |= {"ai_set": "AI’s set", "ai_message": "AI says"}


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    return Export(folder, description, "simulated", read_dialogues(folder, FIELDS))


def make_report(export: Export, seed: int) -> Report:
    report = Report("Diagnosis dialogues", "Simulated human")
    folder, description, dialogues = export.folder, export.description, export.dialogues
    streams = as_streams(dialogues)
    patients = pd.Series("all", sorted(set(dialogues["dialogue"])))
    analysed = {stream.name: stream.dialogues.set_index("dialogue") for stream in streams}
    outcomes = Outcomes(streams, analysed, Bootstrap(patients, seed), "patients")
    _report_agents(report, folder, description, len(dialogues))
    _report_verdicts(report, outcomes)
    report_streams(report, streams, "Figures 1 and 12")
    _report_sizes(report, outcomes)
    report_outcomes(report, outcomes, "Figure 2")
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
        report.table(caption, pd.DataFrame(usage).T.rename_axis("Model").map("{:,}".format))
    failures = columns.read_table(folder / "failures.csv", {"reason": columns.TEXT})
    report.say(f"Dialogues finished: {finished:,}. Failed, with no update: {len(failures):,}.")
    if len(failures):
        reasons = failures.groupby("reason").size().nlargest(10).to_frame("Dialogues")
        report.table("Why replies failed. Each failure is in failures.csv.", reasons)


def _report_verdicts(report: Report, outcomes: Outcomes) -> None:
    means, gains, savings = outcomes.bootstrap.means, {}, {}
    for stream in outcomes.streams:
        rows = outcomes.analysed[stream.name]
        alone = np.fmax(means(rows["first_had_truth"]), means(rows["ai_alone_had_truth"]))
        gains[stream.title] = Interval.percentile(100 * (means(rows["final_had_truth"]) - alone))
        saved = rows["same_guarantees_set_size"] - rows["set_size"]
        savings[stream.title] = outcomes.bootstrap.mean(saved)
    report.section("Did it help?")
    report.say(f"Did the pair beat the better of the two alone? {_verdict(gains)}")
    report.say(
        "Did two thresholds beat one that keeps the same guarantees, by giving smaller sets? "
        + _verdict(savings)
    )
    table = {
        "Points gained over the better alone": {name: f"{i:+.1f}" for name, i in gains.items()},
        "Labels saved by two thresholds": {name: f"{i:+.2f}" for name, i in savings.items()},
    }
    report.table(
        f"Differences on the same patients, {outcomes.intervals}. A difference is clear if its "
        "interval leaves out 0. The intervals hold the thresholds’ path fixed, so set sizes vary "
        "more than this from seed to seed.",
        pd.DataFrame(table).rename_axis("Stream"),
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
    rows = {}
    for stream in outcomes.streams:
        dialogues = outcomes.analysed[stream.name]
        for method, name in METHODS.items():
            sizes = dialogues[f"{method}set_size"]
            rows[stream.title, name] = {
                "Mean size": f"{outcomes.bootstrap.mean(sizes):.2f}",
                "Median": f"{sizes.median():g}",
                "Empty": f"{(sizes == 0).mean():.1%}",
                **{title: f"{dialogues[method + m].mean():.1%}" for m, title in MEASURES.items()},
            }
    report.table(
        "The AI’s last set, beside online conformal sets that ignore the human and have one "
        "threshold for all labels. They use the same probabilities, and were never shown. One "
        "keeps both guarantees, and the other aims at the coverage of the two thresholds. "
        f"Sizes are given {outcomes.intervals}.",
        pd.DataFrame(rows).T.rename_axis(["Stream", "Thresholds"]),
    )


def _report_transcripts(report: Report, folder: Path, streams: list[Stream]) -> None:
    report.section("Transcripts")
    report.say(f"Up to {TRANSCRIPTS} from each stream, evenly spaced. All are in rounds.csv.")
    key = {"dialogue": columns.PSEUDONYM}
    fields = {"condition": columns.NAME, **key, "round": columns.integer(1, 1000)}
    fields |= dict.fromkeys(TURNS, columns.TEXT.nullable)
    rounds = columns.read_table(folder / "rounds.csv", fields)
    rounds = rounds.reindex(columns=list(fields)).astype(object).fillna({"ai_set": "(empty)"})
    sees = dict.fromkeys(("human_sees", "ai_sees"), columns.TEXT.nullable)
    cases = columns.read_table(folder / "cases.csv", key | sees).reindex(columns=[*key, *sees])
    for stream in streams:
        places = np.unique(np.linspace(0, len(stream.dialogues) - 1, TRANSCRIPTS).astype(int))
        said = rounds[rounds["condition"] == stream.name].sort_values("round").set_index("round")
        with report.folded(stream.title):
            for _, row in stream.dialogues.iloc[places].iterrows():
                errors = [name for m, name in list(MEASURES.items())[1:] if row[m]]
                with report.folded(f"{row['dialogue']}: {', '.join([row['truth'], *errors])}"):
                    case = cases.loc[cases["dialogue"] == row["dialogue"], list(sees)].T
                    case = case.set_axis(["Human", "AI"]).set_axis(["Sees"] * case.shape[1], axis=1)
                    report.table("What each side knew.", case.rename_axis("Side"), words=1)
                    turns = said.loc[said["dialogue"] == row["dialogue"], list(TURNS)]
                    caption = f"The human’s final set was {row['final_set']}."
                    report.table(caption, turns.rename(columns=TURNS), words=4)
