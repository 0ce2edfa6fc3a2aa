"""An estimate never travels without its interval and its n."""

from typing import Literal

import msgspec

from wardround.core.errors import counted

Unit = Literal["share", "points", "number", "seconds", "usd", "cases", "count", "money"]
"""`points` is a difference of shares, from -1 to 1. `number` is from 0 to 1, but is no share."""


class Figure(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value with its 95% interval. With no graded case, all three are `None`."""

    value: float | None
    low: float | None
    high: float | None
    """Also `None` where too few cases leave a time with no upper limit."""
    n: int
    """Cases. Repeats are not counted."""
    clusters: int
    """Patients, or else source cases, unless the analysis is by case or site."""
    worst_case: float | None = None
    """Over all episodes, were every missing or ungraded one to go badly. Set only if some are."""
    best_case: float | None = None
    unit: Unit = "share"
    small: bool = False
    """A slice of too few cases to be compared with others."""

    @property
    def interval(self) -> str:
        return f"{shown(self.low, self.unit)} to {shown(self.high, self.unit)}"

    @property
    def estimate(self) -> str:
        if self.value is None:
            return "not measured" if self.low is None else f"at least {shown(self.low, self.unit)}"
        unit = " points" if self.unit == "points" else ""
        return f"{shown(self.value, self.unit)}{unit} ({self.interval})"

    @property
    def size(self) -> str:
        in_clusters = f" in {counted(self.clusters, 'cluster')}" if self.clusters < self.n else ""
        return counted(self.n, "case") + in_clusters + (", small group" if self.small else "")

    @property
    def extremes(self) -> str:
        if self.worst_case is None and self.best_case is None:
            return ""
        worst, best = (shown(each, self.unit) for each in (self.worst_case, self.best_case))
        return f"worst case {worst}, best case {best}"

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.estimate, self.size, self.extremes)))


def number_needed(rate: Figure) -> Figure:
    """Cases for each event. With none seen, there is only a lower limit."""
    ends = (rate.value, rate.high, rate.low, rate.worst_case, rate.best_case)
    value, low, high, worst, best = (1 / each if each else None for each in ends)
    return Figure(value, low, high, rate.n, rate.clusters, worst, best, "cases")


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
    if value is None:
        return "no limit"
    match unit:
        case "share":
            return percent(value)
        case "points":
            return f"{100 * value:+.1f}"
        case "number":
            return f"{value:.3f}"
        case "seconds":
            return f"{value:,.2f} s"
        case "money":
            return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
        case "cases" | "count":
            return f"{value:,.1f}"
        case "usd":
            return dollars(value)
