"""What is too large is refused when the file is opened, before its rows or values are built."""

import zipfile
from pathlib import Path

import needs
import openpyxl
import pytest
from sheets import write_text

from wardround import InputError
from wardround.core.files import limits
from wardround.core.files.opening import table_with
from wardround.core.files.yaml_file import read_yaml


def workbook(more):
    book = openpyxl.Workbook()
    for row in (["question", "answer"], ["Fever?", "yes"]):
        book.active.append(row)
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as old, zipfile.ZipFile("cases.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", more + b"</sheetData>"))
    return "cases.xlsx"


def parquet(rows):
    table = needs.module("pyarrow").table({"question": ["Fever?"] * rows})
    needs.module("pyarrow.parquet").write_table(table, "cases.parquet")
    return "cases.parquet"


def opened(name):
    return table_with(Path(name), "question")


RECORD = '{"question": "Fever?", "answer": "yes"}'
WITH_ROWS = {
    "csv": lambda n: write_text("c.csv", "question,answer\n" + '"Fever,\nor not?",yes\n' * (n - 1)),
    "mac": lambda n: write_text("c.csv", "question;answer\r" + "Fever?;yes\r" * (n - 1)),
    "jsonl": lambda n: write_text("c.jsonl", f"{RECORD}\n" * n + "\n\n"),
    "json": lambda n: write_text("c.json", f"[{','.join([RECORD] * n)}]"),
    "nested": lambda n: write_text("c.json", f'{{"cases": [{",".join([RECORD] * n)}]}}'),
    "xlsx": lambda n: workbook(b"<row><c><v>1</v></c></row>" * (n - 2)),
    "parquet": parquet,
}


@pytest.mark.parametrize("kind", WITH_ROWS)
def test_too_many_rows_are_refused_before_they_are_read(kind, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 100)
    assert len(list(opened(WITH_ROWS[kind](100)).rows())) >= 99
    with pytest.raises(InputError, match="101: more than the limit of 100 rows"):
        opened(WITH_ROWS[kind](102))


@pytest.mark.parametrize(
    ("file", "place"),
    [
        (lambda n: workbook(b'<row r="7">' + b"<c/>" * n + b"</row>"), "row 7"),
        (lambda n: write_text("c.csv", "question,answer\nFever?,yes\n" + "," * (n - 1)), "row 3"),
        (lambda n: write_text("c.csv", "question,answer" + "," * (n - 2) + "\nA?,yes"), "row 1"),
    ],
)
def test_a_row_may_be_as_wide_as_a_spreadsheet_and_no_wider(file, place):
    assert len(list(opened(file(16_384)).rows())) == 1
    for cells in (16_385, 1_000_000):
        with pytest.raises(InputError, match=f"{place}: more than the limit of 16,384 cells"):
            list(opened(file(cells)).rows())


def test_a_workbook_of_too_many_empty_cells_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", 50_000)
    with pytest.raises(InputError, match="50,000 cells"):
        opened(workbook((b"<row>" + b"<c/>" * 1000 + b"</row>") * 50))


@pytest.mark.parametrize(
    "text",
    [
        "k0: &k0 {a: 1}\n"
        + "".join(f"k{n + 1}: &k{n + 1} {{<<: [*k{n}, *k{n}]}}\n" for n in range(60)),
        "k0: &k0 [1]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60)),
        f"a: &a {'x' * 40_000}\nb: [{'*a,' * 1000}]",
        f"[{'1,' * 400_000}]",
        "&a [*a, *a]",
    ],
    ids=["merges", "aliases", "a long text", "flat", "a loop"],
)
def test_yaml_that_multiplies_is_refused(text):
    with pytest.raises(InputError, match=r"Shorten it|Flatten it"):
        read_yaml(Path(write_text("study.yaml", text)))


def test_an_ordinary_merge_is_read():
    file = write_text("study.yaml", "a: &a {x: no, y: 1}\nb: {<<: *a, y: 2}")
    assert read_yaml(Path(file))["b"] == {"x": "no", "y": 2}
