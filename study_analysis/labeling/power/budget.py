"""How many people a study recruits and pays, and what they cost."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """A study that analyses `each` people in each of its `arms`, and pays those who finish.

    `finishers` is the number who finish for each one analysed. `fee` is a share of the `pay`.
    """

    each: int
    arms: int
    attrition: float
    finishers: float
    pay: float
    fee: float
    currency: str

    @property
    def recruits(self) -> int:
        return self.arms * math.ceil(round(self.each / (1 - self.attrition), 6))

    @property
    def paid(self) -> int:
        return min(self.recruits, math.ceil(round(self.each * self.arms * self.finishers, 6)))

    @property
    def cost(self) -> float:
        return self.paid * self.pay * (1 + self.fee)

    def lines(self, source_of_attrition: str) -> list[str]:
        fee = f"with a fee of {self.fee:.1%}" if self.fee else "before any recruiter's fee (--fee)"
        return [
            f"To analyse: {self.each * self.arms:,}, "
            + (f"{self.each:,} in each of {self.arms} conditions." if self.arms > 1 else "in all."),
            f"To recruit: {self.recruits:,}, at an attrition of {self.attrition:.0%} "
            f"({source_of_attrition}).",
            f"Cost: {self.currency}{self.cost:,.2f}, for the {self.paid:,} who finish, at "
            f"{self.currency}{self.pay:.2f} with the bonus, {fee}.",
        ]
