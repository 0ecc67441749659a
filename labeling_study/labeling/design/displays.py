"""Conditions: a display of predictions with its parameters. To add one, add it to `DISPLAYS`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo

from labeling_study.studies.design.settings import AnyCase, Section
from stimuli_pipeline.bundle import Bundle, Candidate, SetKind
from stimuli_pipeline.settings import MethodName


class Condition(Section, frozen=True):
    """No predictions."""

    name: Annotated[str, AnyCase] = Field(
        pattern=r"^[a-z][a-z0-9_]{0,29}$", description="The condition's name in exports."
    )
    display: Annotated[str, AnyCase] = Field(description="How predictions are shown.")

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        """Return the labels that are shown, best first."""
        return []

    def check(self, bundle: Bundle) -> None:
        """Raise `ValueError` if the bundle lacks what this display needs."""


class Predictions(Condition, frozen=True):
    """What all displays of predictions share."""

    scores: bool = Field(description="Show each label's softmax score.")
    order: Annotated[Literal["confidence", "name", "class"], AnyCase] = Field(
        "confidence",
        description='Order the labels by "confidence", by "name", or as the "class" list has them.',
    )
    limit_answers: bool = Field(False, description="Accept only a label that is shown.")
    other_button: bool = Field(
        False, description='With limit_answers and buttons, add "Other", which opens the rest.'
    )
    note: bool = Field(False, description="Show the item's note, such as an explanation.")
    tell_accuracy: bool = Field(description="Say how often the labels shown hold the true one.")
    first_answer: bool = Field(
        False, description="Ask for an answer before the predictions appear, and again after."
    )

    @property
    def layout(self) -> Literal["single", "table", "grid"]:
        raise NotImplementedError

    @property
    def title(self) -> str:
        """The heading of the display, which also names it in questions."""
        raise NotImplementedError

    def explanation(self, bundle: Bundle) -> str:
        """Tell the participant what the labels are."""
        raise NotImplementedError

    def show(self, bundle: Bundle, candidate: Candidate) -> dict[str, Any]:
        """Return what the page may know, which is no hidden score and no hidden order."""
        labels = self.labels(bundle, candidate)
        if self.order == "name":
            labels.sort(key=lambda label: bundle.tree.leaf(label).name.casefold())
        elif self.order == "class":
            labels.sort()
        prediction = bundle.prediction(candidate)
        scores = (prediction.scores[prediction.ranking.index(label)] for label in labels)
        return {
            "layout": self.layout,
            "title": self.title,
            "order": self.order,
            "limited": self.limit_answers,
            "labels": labels,
            "scores": list(map(_percent, scores)) if self.scores else None,
        }


def _percent(score: float) -> str:
    return "<0.1%" if score < 0.0005 else ">99.9%" if score >= 0.9995 else f"{score:.1%}"


class TopK(Predictions, frozen=True):
    """The model's k most likely labels."""

    scores: bool = Field(True, description="Show each label's softmax score.")
    tell_accuracy: bool = Field(False, description="Say how often the top k hold the true label.")
    k: int = Field(ge=1, description="How many labels to show.")

    @property
    def layout(self) -> Literal["single", "table"]:
        return "single" if self.k == 1 else "table"

    @property
    def title(self) -> str:
        return "The AI’s top prediction" if self.k == 1 else f"The AI’s top {self.k} predictions"

    def explanation(self, bundle: Bundle) -> str:
        labels = "the label" if self.k == 1 else f"the {self.k} labels"
        return f"Beside each picture you will see {labels} that an AI model finds most likely."

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.prediction(candidate).ranking[: self.k]

    def check(self, bundle: Bundle) -> None:
        if self.k > len(bundle.tree):
            raise ValueError(f"k is {self.k}, but there are only {len(bundle.tree)} labels")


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
        return "The AI’s prediction set"

    def explanation(self, bundle: Bundle) -> str:
        return (
            "Beside each picture you will see a set of labels from an AI model. For ordinary, "
            "clear photos, the set is built to hold the correct label at least "
            f"{100 - 100 * self._kind(bundle).alpha:g}% of the time. The less sure the AI is, the "
            "larger the set."
        )

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.set_labels(candidate, self._kind(bundle))

    def check(self, bundle: Bundle) -> None:
        if not (kinds := bundle.manifest.set_kinds):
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
        self._kind(bundle)

    def _kind(self, bundle: Bundle) -> SetKind:
        if not (kind := bundle.manifest.set_kind(self.method, self.alpha, self.coverage_for)):
            raise ValueError("the bundle holds no such sets at this alpha. Leave alpha out")
        return kind


DISPLAYS: dict[str, type[Condition]] = {"none": Condition, "top_k": TopK, "set": PredictionSet}


def _by_display(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict):
        return value
    if (display := str(value.get("display")).strip().lower()) not in DISPLAYS:
        raise ValueError(f"display must be one of {', '.join(DISPLAYS)}")
    return DISPLAYS[display].model_validate(value, context=info.context)


AnyCondition = Annotated[SerializeAsAny[Condition], BeforeValidator(_by_display)]
