"""Price tables: our own layout, the CMS laboratory fee schedule, and Synthea's cost tables."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from statistics import median
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, field

from wardround.core.errors import InputError
from wardround.core.files.opening import open_table
from wardround.core.files.row import Row
from wardround.core.files.table import Table
from wardround.core.files.yaml_file import read_yaml
from wardround.core.records import Record
from wardround.tracks.consultation.env.orders import orders_in
from wardround.tracks.consultation.env.settings import PriceTable, Tariff

EXAMPLE = "example"
_Money = Annotated[float, Meta(ge=0, le=1e9)]
_Price = _Money | Annotated[list[_Money], Meta(min_length=3, max_length=3)] | str
"""An amount; a low, typical and high one; or a code in one of the tables that the file names."""
_Text = Annotated[str, Meta(pattern=r"\S")]
_SYNTHEAS_VISIT = "185345009"


class _File(Record, frozen=True, forbid_unknown_fields=True):
    name: _Text
    region: _Text
    date: _Text | int
    currency: _Text
    visit: _Price | None = None
    tests: dict[str, _Price] = field(default_factory=dict)
    tables: tuple[str, ...] = ()


class _Line(NamedTuple):
    code: str
    title: str
    tariff: Tariff
    date: str = ""


def read_prices(file: str | os.PathLike[str]) -> PriceTable:
    path = Path(file).expanduser()
    if os.fspath(file) == EXAMPLE:
        path = Path(str(resources.files("wardround.tracks.consultation.importers"))) / "prices.yaml"
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return _own(path)
    table, lines = _published(path)
    visit = next((each.tariff for each in lines if each.code == _SYNTHEAS_VISIT), None)
    if not (tests := _by_order(lines)) and not visit:
        raise InputError(
            f"{path} prices no test that the desk knows by its title. Map its codes in a YAML "
            "table."
        )
    if table.has("hcpcs"):
        latest = max(each.date for each in lines)
        date = f"{latest[:4]}-{latest[4:6]}-{latest[6:]}" if latest else "undated"
        return PriceTable("CMS laboratory fee schedule", "US Medicare", date, "USD", visit, tests)
    return PriceTable(f"Synthea's {path.stem}", "US, synthetic", "undated", "USD", visit, tests)


def _own(path: Path) -> PriceTable:
    try:
        given = msgspec.convert(read_yaml(path), _File)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{path}: {error}. A price table has a name, region, date, currency, visit and tests."
        ) from None
    lines = [line for name in given.tables for line in _published(path.parent / name)[1]]
    if lines and given.currency != "USD":
        raise InputError(
            f"{path}: its tables are in USD, and its currency is {given.currency}. Use one."
        )
    by_code = {line.code: line.tariff for line in reversed(lines)}

    def tariff(name: str, price: _Price) -> Tariff:
        if isinstance(price, str) and not lines and re.fullmatch(r"\d{1,9}(?:\.\d+)?", price):
            price = float(price)
        if isinstance(price, str):
            if price not in by_code:
                raise InputError(
                    f"{path}: {name} is neither a number nor a priced code of its tables. Correct "
                    "it."
                )
            return by_code[price]
        ends = price if isinstance(price, list) else [price] * 3
        if ends != sorted(ends):
            raise InputError(f"{path}: write the price of {name} as [low, typical, high].")
        return Tariff(*ends)

    tests: dict[str, Tariff] = {}
    for name, price in given.tests.items():
        if len(orders := orders_in(name)) != 1 or orders[0].kind == "broad":
            raise InputError(f"{path}: {name!r} is not one test or panel. Give each its own line.")
        if tests.setdefault(str(orders[0]), tariff(name, price)) != tariff(name, price):
            raise InputError(f"{path}: {name!r} has another price under another name. Keep one.")
    visit = None if given.visit is None else tariff("a visit", given.visit)
    tests = _by_order(lines) | tests
    return PriceTable(given.name, given.region, str(given.date), given.currency, visit, tests)


def _published(path: Path) -> tuple[Table, list[_Line]]:
    def is_known(table: Table) -> bool:
        return table.has("hcpcs", "rate") or table.has("code", "min", "mode", "max")

    if not is_known(table := open_table(path, is_header=is_known)):
        raise InputError(
            f"{path} is no CMS fee schedule or Synthea cost table. Write your own as YAML."
        )
    # A rate of 0 means that none is set.
    return table, [line for line in _lines(table) if line.tariff.typical]


def _lines(table: Table) -> Iterator[_Line]:
    for row in table.rows():
        if table.has("hcpcs") and row.text("hcpcs") and not row.text("mod"):
            rate = _amount(row, "rate")
            tariff = Tariff(rate, rate, rate)
            yield _Line(row.text("hcpcs"), row.text("shortdesc"), tariff, row.text("eff_date"))
        elif table.has("mode"):
            title = re.split(r" \((?:procedure|finding)\)| -+ ", row.text("comments"))[0]
            ends = sorted(_amount(row, column) for column in ("min", "mode", "max"))
            yield _Line(row.text("code"), title, Tariff(*ends))


def _amount(row: Row, column: str) -> float:
    text = row.required(column)
    if not re.fullmatch(r"\$?(?:\d{1,9}|\d{1,3}(?:,\d{3})+(?=\.))(?:\.\d+)?", text):
        raise row.error(f"{column} is not an amount such as 12.50. Correct it.")
    return float(text.lstrip("$").replace(",", ""))


def _by_order(lines: list[_Line]) -> dict[str, Tariff]:
    """Uses only titles that name exactly one test. Several lines for one test give it a range."""
    found = defaultdict[str, list[Tariff]](list)
    for line in lines:
        if not line.title or re.search(r"(?i)\bw/?o\b|without", line.title):
            continue
        orders = orders_in(line.title)
        if len(orders) == 1 and orders[0].kind in ("test", "panel", "method"):
            order = orders[0]
            lacks_a_site = order.kind == "method" and not order.sites
            if not (order.words or order.is_an_examination or lacks_a_site):
                found[str(order)].append(line.tariff)
    return {
        name: Tariff(
            min(e.low for e in own), median(e.typical for e in own), max(e.high for e in own)
        )
        for name, own in found.items()
    }
