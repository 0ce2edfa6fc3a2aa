"""A prescription against the dose that was called for, in any of the ways that FHIR can say it."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from wardround.answer_key import units
from wardround.answer_key.task import Dose
from wardround.core.records import Json
from wardround.fhir import elements
from wardround.fhir.parameters import at

_ROUTES = {
    "iv": ("iv", "i.v.", "intravenous", "intravenously", "47625008", "c38276", "ivinj", "ivpb"),
    "oral": ("oral", "orally", "po", "p.o.", "by mouth", "26643006", "c38288"),
    "sc": ("sc", "sq", "subcut", "subcutaneous", "subcutaneously", "34206005"),
    "im": ("im", "intramuscular", "intramuscularly", "78421000"),
}
_NUMBER = r"(?<![\w.,])(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?|\.\d+)"
_AMOUNT = re.compile(rf"{_NUMBER} ?({units.UNIT_PATTERN})")
_OVER = re.compile(rf"\bover {_NUMBER} ?({units.UNIT_PATTERN})", re.IGNORECASE)
_EVERY = re.compile(r"\b(?:every |q)([1-9]\d?) ?(?:h|hrs?|hours)\b")
_TIMES = re.compile(r"\b(once|twice|three times|four times|\d times) (?:a day|per day|daily)")
_PER_DAY = {"qid": 4, "qds": 4, "tid": 3, "tds": 3, "bid": 2, "bd": 2, "qd": 1, "daily": 1}
_COUNTS = {"once": 1, "twice": 2, "three": 3, "four": 4}
_UCUM_TIMES = {"mo": "month", "a": "year"}


class Flaw(NamedTuple):
    reason: str
    is_wrong: bool = False
    """It says something else than it should, which is worse than leaving it unsaid."""


def flaws_in(request: Json, dose: Dose) -> Iterator[Flaw]:
    dosages = at(request, ("dosageInstruction",))
    amounts = [_amounts(each, dose) for each in dosages]
    if not amounts or not all(amounts):
        yield Flaw("It gives no dose with a unit.")
    elif not all(_is_right(amount, dose) for amount in _totals(dosages, amounts, dose)):
        yield Flaw(f"Its dose is not {dose}.", True)
    for dosage in dosages:
        yield from _on_route(dosage, dose)
        yield from _on_rate(dosage, dose) if dose.over_hours else ()
        if dosage.get("asNeededBoolean") or "asNeededCodeableConcept" in dosage:
            yield Flaw("It is only to be given as needed.")
    often = list(map(_per_day, dosages))
    if dose.per_day and not any(often):
        yield Flaw("It does not say how often.")
    elif dose.per_day and not math.isclose(sum(filter(None, often)), dose.per_day):
        yield Flaw(f"It is not given {dose.per_day:g} times a day.", True)


def in_units(quantity: Any, wanted: tuple[str, ...]) -> float | None:
    """`None` without a number or a unit, and NaN in a unit that measures something else."""
    number = elements.number_in(quantity)
    named = [] if number is None else [quantity[n] for n in ("code", "unit") if quantity.get(n)]
    for given in (_UCUM_TIMES.get(each, each) for each in named):
        for unit in wanted:
            if given.casefold() == unit.casefold():
                return number
            is_plain = units.is_known(given) and given.count("/") == unit.count("/")
            if is_plain and units.is_known(unit):
                converted = units.convert(Decimal(str(number)), given, unit)
                if converted is not None:
                    return float(converted)
    return math.nan if named else None


def _is_right(amount: float, dose: Dose) -> bool:
    low, high = dose.or_between or (dose.amount, dose.amount)
    return low * (1 - 1e-6) <= amount <= high * (1 + 1e-6)


def _totals(dosages: list[Json], amounts: list[list[float]], dose: Dose) -> list[float]:
    """A single dose may be divided. Both ends of a range must be right."""
    if dose.per_day:
        return [amount for each in amounts for amount in each]
    if any(math.isnan(amount) for each in amounts for amount in each):
        return [math.nan]
    counted = list(zip(amounts, map(_count, dosages), strict=True))
    return [sum(end(each) * count for each, count in counted) for end in (min, max)]


def _amounts(dosage: Json, dose: Dose) -> list[float]:
    paths = (("doseQuantity",), ("doseRange", "low"), ("doseRange", "high"))
    stated = [each for path in paths for each in at(dosage, ("doseAndRate", *path))]
    if found := [n for each in stated if (n := in_units(each, dose.units)) is not None]:
        return found
    others = [*_in_words(_AMOUNT, dosage), *at(dosage, ("doseAndRate", "rateRatio", "numerator"))]
    read = (in_units(each, dose.units) for each in others)
    return [n for n in read if n is not None and not math.isnan(n)][:1]


def _in_words(pattern: re.Pattern[str], dosage: Json) -> list[Json]:
    found = pattern.findall(dosage.get("text", ""))
    return [{"value": float(number.replace(",", "")), "unit": unit} for number, unit in found]


def _count(dosage: Json) -> float:
    """An order that repeats and never ends has no total."""
    timing = dosage.get("timing", {})
    repeat = timing.get("repeat", {})
    if count := repeat.get("countMax") or repeat.get("count") or len(timing.get("event", ())):
        return float(count)
    if not (often := _per_day(dosage)):
        return float(repeat.get("frequency", 1))
    days = in_units(repeat.get("boundsDuration"), ("d",))
    return max(1.0, often * days) if days else math.inf


def _per_day(dosage: Json) -> float | None:
    timing = dosage.get("timing", {})
    repeat = timing.get("repeat", {})
    period = in_units({"value": repeat.get("period"), "unit": repeat.get("periodUnit")}, ("d",))
    if period:
        return float(repeat.get("frequencyMax") or repeat.get("frequency", 1)) / period
    if times := len(repeat.get("timeOfDay") or repeat.get("when", ())):
        return times
    text = " ".join([*_wording(timing.get("code", {})), dosage.get("text", "")]).lower()
    if found := _EVERY.search(text):
        return 24 / int(found[1])
    if found := _TIMES.search(text):
        return _COUNTS.get(word := found[1].split()[0]) or int(word)
    return next((n for word, n in _PER_DAY.items() if elements.has_words(text, word)), None)


def _wording(concept: Json) -> list[str]:
    return [*elements.labels(concept), *(code for _, code in elements.tokens(concept))]


def _on_route(dosage: Json, dose: Dose) -> Iterator[Flaw]:
    wanted = next((r for r in _ROUTES.values() if dose.route.lower() in r), (dose.route,))
    text = " ".join(_wording(dosage.get("route", {}))) or dosage.get("text", "")
    named = [r for r in {*_ROUTES.values(), wanted} if any(elements.has_words(text, w) for w in r)]
    if named != [wanted]:
        is_wrong = bool(named) or "route" in dosage
        yield Flaw(f"Its route is not {dose.route}." if is_wrong else "It has no route.", is_wrong)


def _on_rate(dosage: Json, dose: Dose) -> Iterator[Flaw]:
    repeat = dosage.get("timing", {}).get("repeat", {})
    # MedAgentBench has agents write a duration where FHIR has a rate.
    rates = at(dosage, ("doseAndRate", "rateQuantity"))
    durations = [{"value": repeat.get("duration"), "unit": repeat.get("durationUnit")}, *rates]
    hours = [in_units(each, ("h",)) for each in (*durations, *_in_words(_OVER, dosage))]
    hourly = [in_units(each, tuple(f"{unit}/h" for unit in dose.units)) for each in rates]
    for ratio in at(dosage, ("doseAndRate", "rateRatio")):
        amount = in_units(ratio.get("numerator"), dose.units)
        time = in_units(ratio.get("denominator"), ("h",))
        hourly.append(amount / time if amount and time else None)
    hours += [dose.amount / each for each in hourly if each]
    if not (stated := [each for each in hours if each is not None and not math.isnan(each)]):
        yield Flaw("It does not say over what time.")
    elif not all(math.isclose(each, dose.over_hours or 0, rel_tol=0.03) for each in stated):
        yield Flaw(f"It does not run over {dose.over_hours:g} h.", True)
