from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from labeling_study.management.base import ProductCommand, positive, require, seed, share
from multi_round.calibration.rules import COMPLEMENTARITY_RULE, HARM_RULE, RULES
from multi_round.language.choice import ModelChoice

SIDES = ("human", "ai")
MAX_TARGETS = 10


class Command(ProductCommand):
    help = "Run simulated diagnosis dialogues with guaranteed error rates, and report on them."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        def add(name: str, default: Any, text: str, **more: Any) -> None:
            shown = " ".join(map(str, default)) if isinstance(default, list) else default
            parser.add_argument(name, default=default, help=f"{text} (default: {shown})", **more)

        parser.add_argument("--ddxplus", type=Path, required=True, metavar="DIR", help="or a zip")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        rates = {"type": share(0.001, 0.999), "nargs": "+", "metavar": "RATE"}
        add("--harm", [0.05, 0.15, 0.3], "targets, run with the first complementarity", **rates)
        add("--complementarity", [0.12, 0.1, 0.08], "targets, run with the first harm", **rates)
        add("--step", 0.1, "the thresholds' step size", type=share(0.001, 1))
        scale = "score labels by log p, and not by the paper's 1 − p"
        add("--log-scale", True, scale, action=BooleanOptionalAction)
        harm_rules = [name for name in RULES if name != COMPLEMENTARITY_RULE]
        add(
            "--harm-rule",
            HARM_RULE,
            "what counts as the human having the truth",
            choices=harm_rules,
        )
        count: dict[str, Any] = {"type": positive, "metavar": "N"}
        add("--patients", 1000, "the most patients for each pair of targets", **count)
        add("--symptoms", 2, "how many symptoms the human sees", **count)
        findings = {"type": _number_or_all, "metavar": "N"}
        add("--ai-findings", 2, 'how many of the other findings the AI sees, or "all"', **findings)
        add("--rounds", 6, "the most rounds in a dialogue", **count)
        add("--sway", 0.7, "how far the statistical human trusts the AI", type=share(0, 1))
        add("--seed", 0, "the seed for sampling the patients", type=seed, metavar="N")
        for side in SIDES:
            option = parser.add_argument_group(f"a language model as the {side}").add_argument
            option(f"--{side}", metavar="MODEL", help="a model on the server, or on Hugging Face")
            option(f"--{side}-url", default="", metavar="URL", help="an OpenAI-compatible server")
            option(
                f"--{side}-key-variable", default="", metavar="NAME", help="variable with its key"
            )
            own = "(default: the server's)"
            option(f"--{side}-max-tokens", default=0, help=f"a reply's limit {own}", **count)
            effort: dict[str, Any] = {"default": "", "type": str.lower, "metavar": "LEVEL"}
            option(f"--{side}-reasoning-effort", help=f"such as none or low {own}", **effort)
        add(
            "--max-calls",
            2000,
            "the most calls to language models, over all runs in --out",
            **count,
        )
        add("--timeout", 60, "seconds to wait for a server's reply", **count)

    def handle(self, *, ddxplus: Path, out: Path, **options: Any) -> None:
        from labeling_study.collaboration import collaborate
        from multi_round.diagnosis.experiment import Plan

        if max(len(options["harm"]), len(options["complementarity"])) > MAX_TARGETS:
            raise CommandError(f"Give up to {MAX_TARGETS} targets of each kind.")
        plan = Plan(**{field.name: options[field.name] for field in fields(Plan)})
        models = _model(options, "human"), _model(options, "ai")
        experiment = collaborate(ddxplus, out, plan, models, options["max_calls"])
        for stream in experiment.streams:
            rates, bounds = stream.calibrator.error_rates(), stream.calibrator.bounds()
            finished, failed = len(stream.conversations), len(stream.failures)
            self.say(
                f"{stream.name}: {finished:,} dialogues, {failed} failed; "
                f"harm {rates[0]:.3f} (bound {bounds[0]:.3f}), "
                f"complementarity {rates[1]:.3f} (bound {bounds[1]:.3f})"
            )
        for model, usage in experiment.usage.items():
            self.say(f"{model}: " + ", ".join(f"{n:,} {unit}" for unit, n in usage.items()))
        self.say(f"Wrote {out / 'report.html'} and {out / 'dialogues.csv'}.")


def _number_or_all(text: str) -> int | None:
    return None if text.lower() == "all" else positive(text)


def _model(options: dict[str, Any], side: str) -> ModelChoice | None:
    ends = "", "_url", "_key_variable", "_max_tokens", "_reasoning_effort"
    model, url, variable, limit, effort = (options[side + end] for end in ends)
    if (url or variable or limit or effort) and not (model and url):
        raise CommandError(f"A model on a server needs both --{side} and --{side}-url.")
    if model and not url:
        require("llm")
    return ModelChoice(model, url, variable, options["timeout"], limit, effort) if model else None
