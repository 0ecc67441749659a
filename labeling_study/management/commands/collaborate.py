from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from labeling_study.management.base import ProductCommand, positive, require, seed, share
from multi_round.calibration.rules import COMPLEMENTARITY_RULE, RULES
from multi_round.diagnosis.experiment import Experiment, Plan
from multi_round.diagnosis.records import describe, experiment_files
from multi_round.language.server import ModelChoice

MAX_TARGETS = 10
COUNT: dict[str, Any] = {"type": positive, "metavar": "N"}


class Command(ProductCommand):
    help = "Run simulated diagnosis dialogues with guaranteed error rates, and report on them."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        def add(name: str, text: str, default: Any = None, **more: Any) -> None:
            default = getattr(Plan, name[2:].replace("-", "_"), default)
            shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
            parser.add_argument(name, default=default, help=f"{text} (default: {shown})", **more)

        folder: dict[str, Any] = {"type": Path, "required": True, "metavar": "DIR"}
        parser.add_argument("--ddxplus", help="the DDXPlus dataset, as a folder or a zip", **folder)
        parser.add_argument("--out", help="the folder for the dialogues and the report", **folder)
        rates = {"type": share(0.001, 0.999), "nargs": "+", "metavar": "RATE"}
        add("--harm", "target rates of harm, each run with the first complementarity", **rates)
        add("--complementarity", "its target rates, each run with the first harm", **rates)
        add("--step", "the thresholds' step size", type=share(0.001, 1))
        add("--log-scale", "score by log p, not the paper's 1 − p", action=BooleanOptionalAction)
        rules = [name for name in RULES if name != COMPLEMENTARITY_RULE]
        add("--harm-rule", "what counts as the human having the truth", choices=rules)
        add("--patients", "the most patients for each pair of targets", **COUNT)
        add("--symptoms", "how many symptoms the human sees", **COUNT)
        add("--ai-findings", 'how many other findings the AI sees, or "all"', type=_number_or_all)
        add("--rounds", "the most rounds in a dialogue", **COUNT)
        add("--sway", "how far the statistical human trusts the AI", type=share(0, 1))
        add("--seed", "the seed for sampling the patients", type=seed, metavar="N")
        add("--max-calls", "the most calls to models, over all runs in --out", 2000, **COUNT)
        add("--timeout", "seconds to wait for a server's reply", ModelChoice.timeout, **COUNT)
        for side in ("human", "ai"):
            option = parser.add_argument_group(f"a language model as the {side}").add_argument
            option(f"--{side}", metavar="MODEL", help="a model on the server, or on Hugging Face")
            option(f"--{side}-url", metavar="URL", help="an OpenAI-compatible server")
            option(f"--{side}-key-variable", metavar="NAME", help="the variable that has its key")
            own = "(default: the server's)"
            option(f"--{side}-max-tokens", help=f"the most tokens in a reply {own}", **COUNT)
            effort = f"how long it thinks, such as none or low {own}"
            option(f"--{side}-reasoning-effort", help=effort, type=str.lower, metavar="LEVEL")

    def handle(self, *, ddxplus: Path, out: Path, max_calls: int, **options: Any) -> None:
        from study_analysis.analyze import analyze
        from study_analysis.reading.description import Description
        from study_analysis.reporting.report import FILE
        from study_analysis.reporting.results_folder import ResultsFolder, Source

        plan = Plan(**{field.name: options[field.name] for field in fields(Plan)})
        if max(len(plan.harm), len(plan.complementarity)) > MAX_TARGETS:
            raise CommandError(f"Give up to {MAX_TARGETS} targets of each kind.")
        models = _model(options, "human"), _model(options, "ai")
        run = Experiment(ddxplus, plan, out, *models, max_calls)
        # Results that are in the way are found before any call is paid for.
        source = Source.of(Description(**describe(run)), "simulated", out, out)
        records = ResultsFolder(out, "collaborate", "study.json", source)
        ResultsFolder(out, "analyze", FILE, source)
        run.run()
        has_finished_any = any(stream.conversations for stream in run.streams)
        if run.stopped and not has_finished_any:
            raise CommandError(run.stopped)
        records.write(experiment_files(run), has_results=has_finished_any)
        if not has_finished_any:
            reason = next(iter(run.streams[0].failures.values()))
            raise CommandError(f"Every dialogue failed: see {out / 'failures.csv'}. {reason}")
        analyze(out, out, seed=plan.seed)
        if run.stopped:
            raise CommandError(f"{run.stopped} The results so far: {out / FILE}.")
        for stream in run.streams:
            rates, bounds = stream.calibrator.error_rates(), stream.calibrator.bounds()
            finished, failed = len(stream.conversations), len(stream.failures)
            self.say(
                f"{stream.name}: {finished:,} dialogues, {failed} failed; "
                f"harm {rates[0]:.3f} (bound {bounds[0]:.3f}), "
                f"complementarity {rates[1]:.3f} (bound {bounds[1]:.3f})"
            )
        for model, usage in describe(run)["provenance"]["usage"].items():
            self.say(f"{model}: " + ", ".join(f"{n:,} {unit}" for unit, n in usage.items()))
        self.say(f"Wrote {out / FILE} and {out / 'dialogues.csv'}.")


def _number_or_all(text: str) -> int | None:
    return None if text.lower() == "all" else positive(text)


def _model(options: dict[str, Any], side: str) -> ModelChoice | None:
    names = "url", "key_variable", "max_tokens", "reasoning_effort"
    model, given = options[side], {n: value for n in names if (value := options[f"{side}_{n}"])}
    if given and not (model and "url" in given):
        raise CommandError(f"A model on a server needs both --{side} and --{side}-url.")
    if model and not given:
        require("llm")
    return ModelChoice(model, timeout=options["timeout"], **given) if model else None
