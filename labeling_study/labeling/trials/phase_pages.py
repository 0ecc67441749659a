"""What participants are told about the phases."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling_study.labeling.design.phases import Phase
from labeling_study.studies.models import Study
from labeling_study.studies.payments.money import format_money


def about_phases(study: Study) -> Iterator[str]:
    """Yield what the consent page and the instructions add if phases differ in their pay."""
    design = study.materials.design
    if unscored := sum(phase.count for phase in design.phases if not phase.scored):
        yield ngettext(
            "%(count)s of the [item]s is for training, and does not count.",
            "%(count)s of the [item]s are for training, and do not count.",
            unscored,
        ) % {"count": unscored}
    if len(design.bonuses) > 1:
        span = {"min": min(design.bonuses), "max": max(design.bonuses)}
        yield _(
            "The bonus for a fully correct answer is from %(min)s to %(max)s. You are told it "
            "before each phase."
        ) % {name: format_money(amount, study) for name, amount in span.items()}


def phase_facts(study: Study, phase: Phase) -> dict[str, Any]:
    """Return what the pages of a phase depend on. A block has an equal share of its trials."""
    design = study.materials.design
    blocks = len(design.conditions) if design.study.design == "within" else 1
    bonus = phase.bonus_per_correct or Decimal(0)
    return {
        "phase": phase,
        "phase_name": phase.name,
        "phase_number": design.run(1, phase.name),
        "phase_length": phase.count // blocks,
        "phases": len(design.all_phases),
        "phase_reward": lambda: design.answer_kind.reward(format_money(bonus, study)),
    }
