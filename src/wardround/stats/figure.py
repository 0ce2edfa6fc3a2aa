"""An estimate, always together with its interval and its n."""

import math
from typing import Literal

import msgspec

from wardround.core.errors import counted

Unit = Literal["share", "points", "number", "seconds", "usd", "cases", "count", "money", "hours"]
"""`points` is a difference of shares, from -1 to 1. `number` is from 0 to 1, but is no share."""


class Figure(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value with its 95% interval. With no graded case, all three are `None`."""

    value: float | None
    low: float | None
    high: float | None
    """Also `None` where too few cases leave a time with no upper limit."""
    n: int
    """The number of cases. Repeats are not counted."""
    clusters: int
    """The number of patients, or else of source cases, unless the analysis is by case or site."""
    worst_case: float | None = None
    """The value if every missing or ungraded episode went badly. Set only if there are any."""
    best_case: float | None = None
    unit: Unit = "share"
    small: bool = False
    """Whether it is a slice with too few cases to be compared with others."""
    undecided: int = 0
    """Cases that rules left open. `value` counts them against the system, and `best_case` for it.
    The interval covers both."""
    unread: int = 0
    """Cases with prose that rules could not read, which scores 0."""

    @property
    def span(self) -> list[float]:
        """The value, or the least and the most that it can be while cases are undecided."""
        ends = (self.value, self.best_case) if self.undecided else (self.value,)
        return sorted({each for each in ends if each is not None})

    @property
    def interval(self) -> str:
        return f"{shown(self.low, self.unit)} to {shown(self.high, self.unit)}"

    @property
    def estimate(self) -> str:
        if self.value is None:
            return "not measured" if self.low is None else f"at least {shown(self.low, self.unit)}"
        unit = " points" if self.unit == "points" else ""
        return f"{self.shown}{unit} ({self.interval})"

    @property
    def shown(self) -> str:
        if self.undecided and self.best_case is None:
            return f"at least {shown(self.value, self.unit)}"
        return " to ".join(shown(each, self.unit) for each in self.span)

    @property
    def size(self) -> str:
        in_clusters = f" in {counted(self.clusters, 'cluster')}" if self.clusters < self.n else ""
        counts = {"undecided": self.undecided, "unread": self.unread}
        notes = [f"{count:,} {name}" for name, count in counts.items() if count]
        notes += ["small group"] * self.small
        return ", ".join([counted(self.n, "case") + in_clusters, *notes])

    @property
    def extremes(self) -> str:
        if self.worst_case is None and self.best_case is None:
            return ""
        if self.undecided and self.worst_case == self.value:  # The estimate shows both.
            return ""
        worst, best = (shown(each, self.unit) for each in (self.worst_case, self.best_case))
        return f"worst case {worst}, best case {best}"

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.estimate, self.size, self.extremes)))


def number_needed(rate: Figure) -> Figure:
    """The number of cases per event. With no event seen, there is only a lower limit."""
    ends = (rate.value, rate.high, rate.low, rate.worst_case, rate.best_case)
    value, low, high, worst, best = (1 / each if each else None for each in ends)
    size = rate.n, rate.clusters
    return Figure(value, low, high, *size, worst, best, "cases", undecided=rate.undecided)


def percent(share: float) -> str:
    """Rounding never turns a rare event into none, or nearly all into all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def shown(value: float | None, unit: Unit) -> str:
    if value is None or math.isinf(value):
        return "no limit"
    match unit:
        case "share":
            return percent(value)
        case "points":
            return f"{100 * value:+.1f}"
        case "number":
            return f"{value:z.3f}"
        case "seconds":
            return f"{value:,.2f} s"
        case "hours":
            return f"{value:,.1f} h"
        case "money":
            return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
        case "cases" | "count":
            return f"{value:,.1f}"
        case "usd":
            return dollars(value)
