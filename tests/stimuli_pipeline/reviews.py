"""A made-up file of texts, which holds their labels, a factor and a model's probabilities too."""

import numpy as np

from stimuli_pipeline.bundle import Bundle
from tests.commands import refusal, run
from tests.host import read_csv
from tests.stimuli_pipeline.lab import NAMES, write_csv


class Reviews:
    """The model is surer of the first classes, and of the site "arm". `rows` can be changed."""

    def __init__(self, folder, count=400, names=NAMES, margin=3):
        self.file, self.run, self.config = (folder / n for n in ("texts.csv", "run", "study.toml"))
        labels, arm = np.arange(count) % len(names), np.arange(count) % 7 < 4
        logits = np.random.default_rng(0).normal(0, 1.5, (count, len(names)))
        logits[np.arange(count), labels] += margin - 0.3 * labels + arm
        scores = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        self.rows = [
            {"id": f"r/{n}", "text": f"Review, number {n}.", "label": names[labels[n]]}
            | {"site": "arm" if arm[n] else "back"}
            | dict(zip(names, scores[n], strict=True))
            for n in range(count)
        ]

    def _command(self, settings, options):
        write_csv(self.file, self.rows[0], [row.values() for row in self.rows])
        self.config.write_text("[stimuli]\n" + settings.replace("; ", "\n"))
        files = ["--texts", self.file, "--probabilities", self.file, "--config", self.config]
        return ["build_stimuli", *files, "--out", self.run, *options]

    def build(self, settings, *options):
        """Return the bundle. In `settings`, "; " stands for a new line."""
        self.said = run(*self._command(settings, options))
        self.stimuli = read_csv(self.run / "stimuli.csv")
        self.report = (self.run / "report.html").read_text()
        return Bundle(self.run / "bundle")

    def refusal(self, settings, *options):
        return refusal(*self._command(settings, options))
