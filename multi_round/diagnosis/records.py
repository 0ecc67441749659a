"""Write an experiment as the files that `analyze` reads."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from multi_round.columns import DIALOGUE_COLUMNS, ERRORS, RESULT_COLUMNS, result_cells
from multi_round.diagnosis import baselines
from multi_round.diagnosis.experiment import Experiment, Stream
from spreadsheets import typed_text

BASELINES = {"same_guarantees": baselines.same_guarantees, "same_coverage": baselines.same_coverage}
_MEASURES = {
    "set_size": "The size of its last set.",
    "set_covers": "1 if that held the truth.",
    **{f"{kind}_error": f"As {kind}_error." for kind in ERRORS},
}
# What a study.json means by leaving a setting out.
UNSTATED = ("ai_findings", None), ("log_scale", False)
_KEY = {name: DIALOGUE_COLUMNS[name] for name in ("condition", "dialogue")}
CODEBOOK = {
    "dialogues.csv": {
        **DIALOGUE_COLUMNS,
        **RESULT_COLUMNS,
        "rounds": "How many times the AI replied.",
        "final_set": "The human's final set, with | between the labels.",
        "ai_alone_had_truth": "1 if the AI's two likeliest labels, with no human, held the truth.",
        **{
            f"{name}_{measure}": f"One threshold, {name.replace('_', ' ')}. {text}"
            for name in BASELINES
            for measure, text in _MEASURES.items()
        },
    },
    "rounds.csv": {
        **_KEY,
        "round": "The round, from 1.",
        "human_set": "What the human proposed.",
        "human_message": "What the human said.",
        "ai_set": "The AI's prediction set.",
        "ai_message": "What the AI said.",
    },
    "cases.csv": {
        "dialogue": "As in dialogues.csv. Each stream has the same patients.",
        "human_sees": "What the human was told of the patient.",
        "ai_sees": "What the AI was told.",
    },
    "failures.csv": {**_KEY, "reason": "Why a reply failed. The dialogue made no update."},
}


def describe(experiment: Experiment) -> dict[str, Any]:
    """Return the contents of study.json. Runs that differ only in `patients` share a study_id."""
    settings = dict(item for item in asdict(experiment.plan).items() if item not in UNSTATED)
    first = experiment.problems[0]
    agents = {"human": experiment.human.name, "ai": experiment.ai.name}
    identity = [settings | {"patients": 0}, agents, first.human_view.text, first.ai_view.text]
    usage = experiment.calls.usage() if experiment.calls else {}
    return {
        "format_version": 1,
        "task": "diagnosis",
        "study_id": hashlib.sha256(json.dumps(identity).encode()).hexdigest(),
        "exported_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": settings,
        "provenance": {"agents": agents, "usage": usage, "stopped": experiment.stopped},
    }


def experiment_files(experiment: Experiment) -> dict[str, bytes]:
    streams = experiment.streams
    rows: dict[str, Iterable[Iterable[Any]]] = {
        "dialogues.csv": (row for stream in streams for row in _dialogues(experiment, stream)),
        "rounds.csv": (row for stream in streams for row in _rounds(stream)),
        "cases.csv": ((p.name, p.human_view.text, p.ai_view.text) for p in experiment.problems),
        "failures.csv": ((s.name, *failure) for s in streams for failure in s.failures.items()),
    }
    entries = [(file, *column) for file, columns in CODEBOOK.items() for column in columns.items()]
    return {
        **{file: _csv(CODEBOOK[file], rows[file]) for file in CODEBOOK},
        "codebook.csv": _csv(("file", "column", "description"), entries),
        "study.json": json.dumps(describe(experiment), indent=1).encode(),
    }


def _dialogues(experiment: Experiment, stream: Stream) -> Iterator[Iterable[Any]]:
    policy = stream.calibrator.policy
    others = {name: baseline(policy, stream.conversations) for name, baseline in BASELINES.items()}
    for update, played in enumerate(stream.conversations, start=1):
        dialogue, truth = played.dialogue, played.problem.truth
        alone = experiment.ai_alone.get(played.problem.name)
        assert dialogue.outcome
        row = {
            "condition": stream.name,
            "dialogue": played.problem.name,
            "update": update,
            "began_after": dialogue.began_after,
            **policy.cells,
            **{f"{kind}_threshold": value for kind, value in dialogue.thresholds._asdict().items()},
            **{name: int(value) for name, value in dialogue.outcome._asdict().items()},
            "set_size": len(dialogue.ai_sets[-1]),
            **result_cells(truth, dialogue.human_sets[0], dialogue.ai_sets[-1], played.final_set),
            "rounds": len(played.rounds),
            "final_set": _listed(played.final_set),
            "ai_alone_had_truth": None if alone is None else int(truth in alone),
        }
        for name, baseline in others.items():
            outcome = policy.judge(dialogue.human_sets, sets := next(baseline), truth)
            values = len(sets[-1]), truth in sets[-1], *outcome[:2]
            row |= {f"{name}_{m}": int(value) for m, value in zip(_MEASURES, values, strict=True)}
        yield map(row.get, CODEBOOK["dialogues.csv"])


def _rounds(stream: Stream) -> Iterator[tuple[Any, ...]]:
    for played in stream.conversations:
        for number, past in enumerate(played.rounds, start=1):
            human = _listed(past.proposal.labels), past.proposal.message
            ai = _listed(past.ai_set), past.ai_message
            yield stream.name, played.problem.name, number, *human, *ai


def _listed(labels: Iterable[str]) -> str:
    return " | ".join(sorted(labels))


def _csv(headings: Iterable[str], rows: Iterable[Iterable[Any]]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(headings)
    writer.writerows([typed_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return text.getvalue().encode()
