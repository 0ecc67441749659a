"""Conditions: a display of predictions with its parameters. To add one, add it to `DISPLAYS`."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from babel.numbers import get_decimal_symbol
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import BeforeValidator, Field, SerializeAsAny

from labeling_study.dialogues.settings import (
    AllowEmpty,
    Complementarity,
    Harm,
    RuleName,
    Step,
    TunedStart,
)
from labeling_study.studies.design.marks import ByKind
from labeling_study.studies.design.settings import AnyCase, Section
from labeling_study.studies.language.active import active_language, format_number
from labeling_study.studies.language.catalogs import Language
from multi_round import RULES, Policy
from multi_round.calibration.rules import COMPLEMENTARITY_RULE, HARM_RULE
from stimuli_pipeline.bundle import Bundle, Candidate, SetKind
from stimuli_pipeline.settings import MethodName

MAX_PROPOSED = 10


class Condition(Section, frozen=True):
    """No predictions."""

    name: Annotated[str, AnyCase] = Field(
        pattern=r"^[a-z][a-z0-9_]{0,29}$", description="The condition's name in exports."
    )
    display: Annotated[str, AnyCase] = Field(description="How predictions are shown.")

    @property
    def steps(self) -> int:
        """How many answers a trial takes. The last is scored."""
        return 1

    @property
    def is_strict(self) -> bool:
        """Whether the final answer must be a label that is shown."""
        return False

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        """Return the labels that are shown, best first, if they depend on the item alone."""
        return []

    def check(self, bundle: Bundle) -> None:
        """Raise `ValueError` if the bundle lacks what this display needs."""


class Advice(Condition, frozen=True):
    """What all displays of the AI's labels share."""

    scores: bool = Field(description="Show each label's softmax score.")
    order: Annotated[Literal["confidence", "name", "class"], AnyCase] = Field(
        "confidence",
        description='Order the labels by "confidence", by "name", or as the "class" list has them.',
    )
    note: bool = Field(False, description="Show the item's note, such as an explanation.")

    @property
    def layout(self) -> Literal["single", "table", "grid"]:
        raise NotImplementedError

    @property
    def title(self) -> str:
        """The heading of the display, which also names it in questions."""
        raise NotImplementedError

    def explanation(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        """Yield the sentences that tell the participant what the labels are.

        `is_shifted` says that some pictures are unlike those that the model was measured on.
        """
        raise NotImplementedError

    def check(self, bundle: Bundle) -> None:
        if self.note and not any(candidate.note for candidate in bundle.candidates.values()):
            raise ValueError(
                "note is true, but no item in the bundle has a note. Give the items a column "
                "named note, and run build_stimuli again"
            )

    def show(
        self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()
    ) -> dict[str, Any]:
        """Return what the page may know, which is no hidden score and no hidden order.

        In a dialogue, the labels are those of the AI's `reply`.
        """
        labels = self.labels(bundle, candidate) or [*reply]
        if self.order == "name":
            labels.sort(key=lambda label: bundle.tree.leaf(label).name.casefold())
        elif self.order == "class":
            labels.sort()
        prediction = bundle.prediction(candidate)
        scores = (prediction.scores[prediction.ranking.index(label)] for label in labels)
        point = _decimal_point(active_language())
        return {
            "layout": self.layout,
            "title": self.title,
            "order": self.order,
            "limited": False,
            "other_button": False,
            "labels": labels,
            "scores": [_percent(score, point) for score in scores] if self.scores else None,
            "note": candidate.note if self.note else "",
        }


class Predictions(Advice, frozen=True):
    """A display whose labels depend on the item alone."""

    limit_answers: bool = Field(False, description="Accept only a label that is shown.")
    other_button: bool = Field(
        False, description='With limit_answers and buttons, add "Other", which opens the rest.'
    )
    tell_accuracy: bool = Field(description="Say how often the labels shown hold the true one.")
    first_answer: bool = Field(
        False, description="Ask for an answer before the predictions appear, and again after."
    )

    @property
    def steps(self) -> int:
        return 1 + self.first_answer

    @property
    def is_strict(self) -> bool:
        return self.limit_answers and not self.other_button

    def check(self, bundle: Bundle) -> None:
        if self.other_button and not self.limit_answers:
            raise ValueError("other_button needs limit_answers. Set both, or neither")
        super().check(bundle)

    def show(
        self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()
    ) -> dict[str, Any]:
        limits = {"limited": self.limit_answers, "other_button": self.other_button}
        return super().show(bundle, candidate) | limits


@lru_cache
def _decimal_point(language: Language) -> str:
    return get_decimal_symbol(language.locale)


def _percent(score: float, point: str) -> str:
    english = "<0.1%" if score < 0.0005 else ">99.9%" if score >= 0.9995 else f"{score:.1%}"
    return english.replace(".", point)


def _at_least(share: float) -> str:
    """Return a lower bound in percent, rounded down to one decimal, and never as 100."""
    return format_number(min(math.floor(round(1000 * share, 6)), 999) / 10)


def _tested_accuracy(bundle: Bundle, k: int, is_shifted: bool) -> str:
    """Return the sentence that tells the top-k accuracy on the held-out items."""
    share = bundle.manifest.adviser().top_k_accuracy[k - 1]
    measured = (
        _("In a test on ordinary, clear photos, what the AI showed held the correct label "
          "%(percent)s%% of the time.")
        if is_shifted
        else _("In a test, what the AI showed held the correct label %(percent)s%% of the time.")
    )  # fmt: skip
    # A model that is sometimes wrong is never said to be right 100% of the time.
    return measured % {"percent": min(round(100 * share), 99 + (share == 1))}


class TopK(Predictions, frozen=True):
    """The model's k most likely labels."""

    scores: bool = Field(True, description="Show each label's softmax score.")
    tell_accuracy: bool = Field(False, description="Say how often the top k hold the true label.")
    k: int = Field(ge=1, title="Labels (k)", description="How many labels to show.")

    @property
    def layout(self) -> Literal["single", "table"]:
        return "single" if self.k == 1 else "table"

    @property
    def title(self) -> str:
        title = ngettext("The AI’s top prediction", "The AI’s top %(k)s predictions", self.k)
        return title % {"k": self.k}

    def explanation(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        if bundle.manifest.noun == "text":
            opening = ngettext(
                "Beside each text you will see the label that an AI model finds most likely.",
                "Beside each text you will see the %(k)s labels that an AI model finds most "
                "likely.",
                self.k,
            )
        else:
            opening = ngettext(
                "Beside each picture you will see the label that an AI model finds most likely.",
                "Beside each picture you will see the %(k)s labels that an AI model finds most "
                "likely.",
                self.k,
            )
        yield opening % {"k": self.k}
        if self.tell_accuracy:
            yield _tested_accuracy(bundle, self.k, is_shifted)

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.prediction(candidate).ranking[: self.k]

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        if self.k > len(bundle.tree):
            raise ValueError(f"k is {self.k}, but there are only {len(bundle.tree)} labels")
        if self.tell_accuracy and self.k > len(bundle.manifest.adviser().top_k_accuracy):
            raise ValueError(
                f"tell_accuracy is true, but the bundle does not record the top-{self.k} accuracy. "
                "Run build_stimuli again, or leave tell_accuracy out"
            )


class PredictionSet(Predictions, frozen=True):
    """A conformal prediction set."""

    scores: bool = Field(False, description="Show each label's softmax score.")
    tell_accuracy: bool = Field(True, description="Say what coverage the sets are built to have.")
    alpha: float | None = Field(
        None,
        gt=0,
        lt=1,
        examples=[0.05],
        description="The set's α: one of stimuli.alpha, which is the default, and "
        "stimuli.other_alphas.",
    )
    random_alpha: bool = Field(
        False, description="In place of alpha, draw one of the bundle's α for each trial."
    )
    coverage_for: str | None = Field(
        None,
        examples=["all"],
        description="One of stimuli.coverage_for, which is the default, and "
        "stimuli.other_coverage_for.",
    )
    method: MethodName | None = Field(
        None,
        examples=["raps"],
        description="One of stimuli.method, which is the default, and stimuli.other_methods.",
    )

    @property
    def layout(self) -> Literal["grid"]:
        return "grid"

    @property
    def title(self) -> str:
        return _("The AI’s prediction set")

    def explanation(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        if bundle.manifest.noun == "text":
            yield _("Beside each text you will see a set of labels from an AI model.")
        else:
            yield _("Beside each picture you will see a set of labels from an AI model.")
        if self.tell_accuracy:
            yield from self._promise(bundle, is_shifted)
        if not self.random_alpha:
            yield _("The less sure the AI is, the larger the set.")

    def _promise(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        kind, alphas = self._kind(bundle), self.alphas(bundle)
        matched_k = bundle.manifest.settings.match_top_k
        if matched_k and kind.alpha == alphas[0] and not self.random_alpha:
            # A figure or wording of their own would make matched sets seem better or worse.
            yield _tested_accuracy(bundle, matched_k, is_shifted)
            return
        low, high = (
            (1 - max(alphas), 1 - min(alphas)) if self.random_alpha else [1 - kind.alpha] * 2
        )
        # A set as shown always holds the top label, so it covers at least as often as that does.
        top_1 = next(iter(bundle.manifest.adviser().top_k_accuracy), 0) if self.random_alpha else 0
        least, most = (_at_least(max(share, top_1)) for share in (low, high))
        if least != most:
            yield _(
                "Every set is built to hold the correct label at least %(low)s%% of the time, and "
                "some at least %(high)s%% of the time."
            ) % {"low": least, "high": most}
            if is_shifted:
                yield _("These figures are for ordinary, clear photos.")
        elif is_shifted:
            yield _(
                "For ordinary, clear photos, the set is built to hold the correct label at least "
                "%(percent)s%% of the time."
            ) % {"percent": least}
        else:
            yield _(
                "The set is built to hold the correct label at least %(percent)s%% of the time."
            ) % {"percent": least}
        if top_1 > low:
            return  # The top label's accuracy is an average, which a class or a group may miss.
        if kind.coverage_for == "class":
            yield _("This is so whichever label is the correct one.")
        elif kind.coverage_for != "all":
            yield _("This is so for each group of cases, and not only on average.")

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.set_labels(candidate, self._kind(bundle))

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        if not (kinds := bundle.manifest.adviser().set_kinds):
            raise ValueError(
                "the bundle holds no sets. Set stimuli.calibration_share above 0, and run "
                "build_stimuli again"
            )
        others = {"alpha": "alphas", "method": "methods", "coverage_for": "coverage_for"}
        for name, plural in others.items():
            held = dict.fromkeys(getattr(kind, name) for kind in kinds)
            if (asked := getattr(self, name)) is not None and asked not in held:
                raise ValueError(
                    f"{name} is {asked}, but the bundle holds sets for {', '.join(map(str, held))}."
                    f" Add it to stimuli.other_{plural}, and run build_stimuli again"
                )
        if self.random_alpha and self.alpha:
            raise ValueError("alpha and random_alpha are both set. Leave one of them out")
        if len(self.alphas(bundle)) == 1 and self.random_alpha:
            raise ValueError(
                "random_alpha is true, but the bundle holds these sets at one α. Set "
                "stimuli.other_alphas or stimuli.alpha_grid, and run build_stimuli again"
            )

    def alphas(self, bundle: Bundle) -> list[float]:
        """Return each α at which the bundle holds this condition's sets."""
        main = self._kind(bundle)
        return [
            kind.alpha
            for kind in bundle.manifest.adviser().set_kinds
            if (kind.method, kind.coverage_for) == (main.method, main.coverage_for)
        ]

    def _kind(self, bundle: Bundle) -> SetKind:
        if not (kind := bundle.manifest.set_kind(self.method, self.alpha, self.coverage_for)):
            raise ValueError("the bundle holds no such sets at this alpha. Leave alpha out")
        return kind


class DialogueDisplay(Advice, frozen=True):
    """Rounds in which the person proposes a few labels, and the AI replies with a set."""

    scores: bool = Field(False, description="Show each label's softmax score.")
    harm: Harm = 0.05
    complementarity: Complementarity = 0.1
    rounds: int = Field(2, ge=1, le=6, description="Proposals and replies before the final answer.")
    max_labels: int = Field(
        3,
        ge=1,
        le=MAX_PROPOSED,
        description="The most labels in a proposal. It never holds all the classes.",
    )
    harm_rule: RuleName = Field(
        HARM_RULE,
        description=f"When a set without the true label does harm: {', '.join(RULES)}.",
    )
    complementarity_rule: RuleName = Field(
        COMPLEMENTARITY_RULE, description="When such a set is a complementarity error, likewise."
    )
    step: Step = 0.1
    log_scale: bool = Field(
        True,
        description="Score labels by log p. With the paper's 1 − p, a step can let them all in.",
    )
    tuned_start: TunedStart = True
    allow_empty: AllowEmpty = False

    @property
    def steps(self) -> int:
        return self.rounds + 1

    @property
    def layout(self) -> Literal["grid"]:
        return "grid"

    @property
    def title(self) -> str:
        return _("The AI’s reply")

    def label_limit(self, bundle: Bundle) -> int:
        return min(self.max_labels, len(bundle.tree) - 1)

    def policy(self, bundle: Bundle) -> Policy:
        rates = self.harm, self.complementarity, self.step
        rules = self.harm_rule, self.complementarity_rule
        return Policy(range(len(bundle.tree)), *rates, *rules, self.allow_empty, self.log_scale)

    def explanation(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        yield ngettext(
            "First you propose %(count)s label: your best guess.",
            "First you propose up to %(count)s labels that could be right, your best guess first.",
            limit := self.label_limit(bundle),
        ) % {"count": limit}
        yield _("An AI model replies with a set of labels. It may keep yours, and add its own.")
        if self.allow_empty:
            yield _("Its set can be empty.")
        if self.rounds > 1:
            yield _(
                "You may change your proposal and get a new reply, in %(count)s rounds in all."
            ) % {"count": self.rounds}
        yield _("Then you choose one label as your final answer. Only that one counts.")


DISPLAYS: dict[str, type[Condition]] = {
    "none": Condition,
    "top_k": TopK,
    "set": PredictionSet,
    "dialogue": DialogueDisplay,
}
AnyCondition = Annotated[SerializeAsAny[Condition], BeforeValidator(ByKind("display", DISPLAYS))]
