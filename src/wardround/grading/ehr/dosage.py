"""A prescription against the dose that was called for, in any of the ways that FHIR can say it.

Its structure and its words are both read, and both must be right. What says something else is
wrong. What cannot be read is only a gap.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from wardround.answer_key.task import Dose
from wardround.core.records import Json
from wardround.fhir import elements
from wardround.fhir.moments import DAY, DOOM, span_of
from wardround.fhir.parameters import at
from wardround.grading.ehr.amounts import in_units, readable
from wardround.grading.ehr.directions import ROUTES, Directions

_OF_A_DRUG = ("g", "mEq", "mmol", "units")
_PIECES = ("tablet", "tab", "capsule", "cap", "{tbl}", "{tablet}", "{capsule}", "packet", "sachet")


class Flaw(NamedTuple):
    reason: str
    is_wrong: bool = False
    """It says something else than it should, which is worse than leaving it unsaid."""


class _Dosage:
    def __init__(self, dosage: Json, dose: Dose) -> None:
        self.own, self._dose = dosage, dose
        self.timing = dosage.get("timing", {})
        self.repeat = self.timing.get("repeat", {})
        self.words = Directions(dosage.get("text", ""))
        self.in_words = readable([in_units(each, dose.units) for each in self.words.amounts])

    @property
    def amounts(self) -> list[float]:
        """Of one dose, both ends of a range included. NaN where it is of another kind."""
        paths = (("doseQuantity",), ("doseRange", "low"), ("doseRange", "high"))
        given = [each for path in paths for each in at(self.own, ("doseAndRate", *path))]
        given = [
            e for e in given if str(e.get("unit", e.get("code"))).lower().rstrip("s") not in _PIECES
        ]
        stated = [in_units(each, self._dose.units) for each in given]
        if stated and None not in stated and (readable(stated) or not self.in_words):
            return [each for each in stated if each is not None]
        ratios = at(self.own, ("doseAndRate", "rateRatio", "numerator"))
        if found := self.in_words or readable(
            [in_units(each, self._dose.units) for each in ratios]
        ):
            fitting = [
                n
                for n in found
                if _is_right(n * (1 if self._dose.per_day else self.count), self._dose)
            ]
            return fitting[:1] or [max(found)]
        is_other = any(readable([in_units(each, _OF_A_DRUG)]) for each in self.words.amounts)
        is_other |= any(elements.number_in(each) not in (None, self._dose.amount) for each in given)
        return [math.nan] * is_other

    @property
    def per_day(self) -> list[float]:
        """By its structure, its code and its words."""
        repeat = self.repeat
        period = in_units({"value": repeat.get("period"), "unit": repeat.get("periodUnit")}, ("d",))
        often = repeat.get("frequencyMax") or repeat.get("frequency", 1)
        stated = (
            often / period if period else len(repeat.get("timeOfDay") or repeat.get("when", ()))
        )
        coded = Directions(_wording(self.timing.get("code", {}))).per_day
        return [each for each in (stated, coded, self.words.per_day) if each]

    @property
    def count(self) -> float:
        """An order that repeats and never ends has no total."""
        repeat, often = self.repeat, max(self.per_day, default=None)
        stated = repeat.get("countMax") or repeat.get("count") or len(self.timing.get("event", ()))
        if counts := [each for each in (stated, self.words.count) if each]:
            is_endless = self.words.per_day and not self.words.count and max(counts) == 1
            return math.inf if is_endless else float(max(counts))
        if not often:
            return float(repeat.get("frequency", 1))
        low, high = span_of(repeat.get("boundsPeriod")) or (0, DOOM)
        days = in_units(repeat.get("boundsDuration"), ("d",)) or (high - low) / DAY
        return max(1.0, math.ceil(round(often * days, 3)))

    @property
    def hours(self) -> list[float]:
        """Every way in which it says how long it runs."""
        repeat, units = self.repeat, self._dose.units
        # MedAgentBench has agents write a duration where FHIR has a rate.
        paths = (("rateQuantity",), ("rateRange", "low"), ("rateRange", "high"))
        rates = [each for path in paths for each in at(self.own, ("doseAndRate", *path))]
        lengths = [{"value": repeat.get("duration"), "unit": repeat.get("durationUnit")}, *rates]
        hourly = [
            in_units(e, tuple(f"{u}/h" for u in units)) for e in (*rates, *self.words.amounts)
        ]
        for ratio in at(self.own, ("doseAndRate", "rateRatio")):
            amount = in_units(ratio.get("numerator"), units)
            time = in_units(ratio.get("denominator"), ("h",))
            hourly.append(amount / time if amount and time else None)
        found = readable([in_units(each, ("h",)) for each in (*lengths, *self.words.durations)])
        found += [self._dose.amount / each for each in readable(hourly) if each]
        return found or readable([in_units(repeat.get("boundsDuration"), ("h",))])


def flaws_in(request: Json, dose: Dose, now: int) -> Iterator[Flaw]:
    dosages = [_Dosage(each, dose) for each in at(request, ("dosageInstruction",))]
    if not dosages or not all(each.amounts for each in dosages):
        yield Flaw("It gives no dose with a unit.")
    elif not all(_is_right(amount, dose) for amount in _totals(dosages, dose)):
        yield Flaw(f"Its dose is not {dose}.", True)
    most = (dose.or_between or (0, dose.amount))[1] * (1 + 1e-6)
    daily = dose.amount * (dose.per_day or 1)
    if any(n > most and not math.isclose(n, daily) for each in dosages for n in each.in_words):
        yield Flaw(f"Its words name more than {dose}.", True)
    yield from _on_frequency(dosages, dose)
    for each in dosages:
        yield from _on_route(each, dose)
        if dose.over_hours and not each.hours:
            yield Flaw("It does not say over what time.")
        elif dose.over_hours and any(abs(n / dose.over_hours - 1) > 0.03 for n in each.hours):
            yield Flaw(f"It does not run over {dose.over_hours:g} h.", True)
        is_optional = each.own.get("asNeededBoolean") or "asNeededCodeableConcept" in each.own
        if is_optional or each.words.is_as_needed:
            yield Flaw("It is only to be given as needed.")
        if (span := span_of(each.timing)) and not span[0] - DAY < now < span[1] + DAY:
            yield Flaw("It does not start now.")


def _is_right(amount: float, dose: Dose) -> bool:
    low, high = dose.or_between or (dose.amount, dose.amount)
    return low * (1 - 1e-6) <= amount <= high * (1 + 1e-6)


def _totals(dosages: list[_Dosage], dose: Dose) -> list[float]:
    """A single dose may be divided."""
    every = [amount for each in dosages for amount in each.amounts]
    if dose.per_day or any(map(math.isnan, every)):
        return every
    return [sum(end(each.amounts) * each.count for each in dosages) for end in (min, max)]


def _on_frequency(dosages: list[_Dosage], dose: Dose) -> Iterator[Flaw]:
    if not dose.per_day:
        if any(each.words.may_repeat and not each.per_day for each in dosages):
            yield Flaw("It seems to repeat.")
    elif not all(each.per_day for each in dosages):
        yield Flaw("It does not say how often.")
    elif any(
        not math.isclose(sum(end(e.per_day) for e in dosages), dose.per_day) for end in (min, max)
    ):
        yield Flaw(f"It is not given {dose.per_day:g} times a day.", True)
    elif sum(each.count for each in dosages) < dose.per_day:
        yield Flaw("It ends within its first day.")


def _wording(concept: Json) -> str:
    return " ".join([*elements.labels(concept), *(code for _, code in elements.tokens(concept))])


def _on_route(dosage: _Dosage, dose: Dose) -> Iterator[Flaw]:
    own = (
        route for name, route in ROUTES.items() if name != "other" and dose.route.lower() in route
    )
    wanted = next(own, (dose.route,))
    named = Directions(_wording(dosage.own.get("route", {}))).routes(wanted)
    named |= dosage.words.routes(wanted)
    if dose.route.lower() in ROUTES["other"] and wanted in named:
        named.discard(ROUTES["other"])
    if named != {wanted}:
        yield Flaw(f"Its route is not given as {dose.route}.", bool(named))
