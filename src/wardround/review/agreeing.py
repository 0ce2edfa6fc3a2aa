"""Agreement among raters, from a campaign or from a sheet."""

import ast
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, get_args

import msgspec
import numpy as np

from wardround.core.errors import InputError, listing
from wardround.core.files.opening import open_table
from wardround.core.files.row import Row
from wardround.review.pages import HARMS
from wardround.review.settling import is_a_number, plain
from wardround.stats import agreement as coefficients
from wardround.stats.agreement import MeasurementLevel
from wardround.stats.figure import Figure
from wardround.stats.means import mean_of, numbered

_NO_RATING = ("", ".", "na", "n/a", "nan", "null", "-")
_MOST_VALUES = 2000


class Agreement(msgspec.Struct, frozen=True):
    """Each figure's n counts the items with two ratings or more."""

    level: MeasurementLevel
    krippendorff_alpha: Figure
    gwet_ac1: Figure
    kappa: Figure
    kappa_of: str
    """Cohen, where two named raters rated every such item. Otherwise Fleiss."""
    pairs_agreeing: Figure
    disagreement: Figure
    """The share of items whose ratings are not all the same."""
    ratings: int
    values: list[str]


class Rated(NamedTuple):
    cluster: str
    values: list[str]
    raters: list[str]


def agreement_of(
    items: Sequence[Rated], level: MeasurementLevel, order: Sequence[str] = ()
) -> Agreement:
    """The agreement figures. Only Krippendorff's alpha takes the level into account."""
    seen = {value for each in items for value in each.values}
    values = [each for each in order if each in seen] or sorted(seen)
    places = {value: at for at, value in enumerate(values)}

    def counts(own: Sequence[Sequence[str]]) -> np.ndarray:
        return coefficients.counts_of([[places[v] for v in each] for each in own], len(values))

    every, clusters = counts([e.values for e in items]), numbered([e.cluster for e in items])
    numbers = np.array(values, dtype=float) if level == "interval" and len(values) > 1 else None
    pairs = [each for each in items if len(each.values) > 1]
    raters, groups = {frozenset(each.raters) for each in pairs}, [each.cluster for each in pairs]
    has_two_each = all(len(e.values) == len({*e.raters} - {""}) == 2 for e in pairs)
    if is_cohens := len(raters) == 1 and has_two_each:
        first, second = (
            counts([[e.values[e.raters.index(r)]] for e in pairs]) for r in sorted(*raters)
        )
        kappa = coefficients.cohen_kappa(first, second, numbered(groups))
    else:
        kappa = coefficients.fleiss_kappa(every, clusters)
    return Agreement(
        level,
        coefficients.krippendorff_alpha(every, clusters, level, numbers),
        coefficients.gwet_ac1(every, clusters),
        kappa,
        "Cohen" if is_cohens else "Fleiss",
        mean_of([fmean(a == b for a, b in combinations(e.values, 2)) for e in pairs], groups),
        mean_of([len({*each.values}) > 1 for each in pairs], groups),
        sum(len(each.values) for each in items),
        values,
    )


def agreement(
    file: str | os.PathLike[str],
    level: MeasurementLevel = "nominal",
    *,
    order: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Agreement:
    """Agreement in a sheet with `item`, `value` and optionally `rater`. A value may be a list."""
    if level not in get_args(MeasurementLevel):
        raise InputError("The level is nominal, ordinal or interval.")
    table = open_table(
        Path(file),
        is_header=lambda e: e.has("value"),
        rename=columns,
        encoding=encoding,
        sheet=sheet,
    )
    is_listed = table.has("value") and str(table.first().get("value")).startswith("[")
    if not (table.has("item", "value") or is_listed):
        raise InputError(
            f"{file} needs the columns item and value, and has: {listing(table.headers, 12)}. "
            "Rename them, or pass --map value=HEADER."
        )
    order = [plain(each) for part in order for each in part.split(",")]
    items = defaultdict[str, Rated](lambda: Rated("", [], []))
    for row in table.rows():
        rater = plain(row.text("rater"))
        for value in _values(row):
            own = items[name := row.required("item") if table.has("item") else row.place]
            if rater and rater in own.raters:
                raise row.error("this rater has rated that item already. Keep one rating.")
            if level == "interval" and not is_a_number(value):
                raise row.error("value is no number. Correct it, or choose another --level.")
            if order and value not in order:
                raise row.error(f"value is {value[:40]!r}, which --order lacks. Add it there.")
            cluster = row.text("cluster") or name
            items[name] = Rated(cluster, [*own.values, value], [*own.raters, rater])
    if not any(len(each.values) > 1 for each in items.values()):
        raise InputError(f"No item of {file} has two ratings. Give each rating a row of its own.")
    seen = {value for each in items.values() for value in each.values}
    return agreement_of(list(items.values()), level, _in_order(seen, level, order))


def _in_order(seen: set[str], level: MeasurementLevel, order: list[str]) -> list[str]:
    if len(seen) > _MOST_VALUES:
        raise InputError(f"There are over {_MOST_VALUES:,} different values. Round them.")
    if all(map(is_a_number, seen)) and (level == "interval" or not order):
        return sorted(seen, key=float)
    if level == "ordinal" and not order and not seen <= HARMS.keys():
        example = ",".join(sorted(seen)[:5])
        raise InputError(f"Give the order of the values, as in --order {example}.")
    return order or (list(HARMS) if seen <= HARMS.keys() else [])


def _values(row: Row) -> Iterator[str]:
    cells = row.texts("value")
    if len(cells) == 1 and cells[0][:1] + cells[0][-1:] == "[]":
        try:
            cells = [str(each) for each in ast.literal_eval(cells[0]) if each is not None]
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise row.error("value is no list such as ['yes', 'no']. Correct it.") from None
    if any(each.startswith("#") and each.endswith(("!", "?", "N/A")) for each in cells):
        raise row.error("value holds a spreadsheet's error. Correct it, or empty it.")
    return (own for each in cells if (own := plain(each)) not in _NO_RATING)
