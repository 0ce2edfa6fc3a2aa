"""Quantities, in the unit that a key wants."""

import math
from decimal import Decimal
from typing import Any

from wardround.answer_key import units
from wardround.fhir import elements

_OTHER_NAMES = {
    "mo": "month",
    "a": "year",
    "mm[hg]": "mmHg",
    "[lb_av]": "lb",
    **dict.fromkeys(("milliequivalent", "milliequivalents"), "mEq"),
    **dict.fromkeys(("millimole", "millimoles"), "mmol"),
}


def in_units(quantity: Any, wanted: tuple[str, ...]) -> float | None:
    """`None` without a number or a unit, and NaN in a unit that measures something else."""
    number = elements.number_in(quantity)
    named = [] if number is None else [quantity[n] for n in ("code", "unit") if quantity.get(n)]
    for given in (_OTHER_NAMES.get(each.lower(), each) for each in named):
        for unit in wanted:
            if given.casefold() == unit.casefold():
                return number
            is_plain = units.is_known(given) and given.count("/") == unit.count("/")
            if is_plain and units.is_known(unit):
                converted = units.convert(Decimal(str(number)), given, unit)
                if converted is not None:
                    return float(converted)
    return math.nan if named else None


def readable(values: list[float | None]) -> list[float]:
    return [each for each in values if each is not None and not math.isnan(each)]
