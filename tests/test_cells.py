"""A workbook's cell means what it shows."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from sheets import questions

import wardround
from wardround import InputError
from wardround.cases.loading import load_file
from wardround.core.files.opening import table_with

JUNE = datetime.datetime.fromisoformat("2026-06-07 14:05")
STRUCK = Font(strike=True)


def saved(rows, struck=(), merged=None, **options):
    """A cell is a value, or a value and its format."""
    book = openpyxl.Workbook(**options)
    for down, row in enumerate(rows, start=1):
        for across, each in enumerate(row, start=1):
            value, layout = each if isinstance(each, tuple) else (each, "General")
            book.active.cell(down, across, value).number_format = layout
    for place in struck:
        book.active[place].font = STRUCK
    if merged:
        book.active.merge_cells(merged)
    book.save("cases.xlsx")
    return "cases.xlsx"


def rewritten(*changes):
    with zipfile.ZipFile("cases.xlsx") as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in changes:
        assert any(old in xml for xml in members.values())
        members = {name: xml.replace(old, new) for name, xml in members.items()}
    with zipfile.ZipFile("cases.xlsx", "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, xml)
    return "cases.xlsx"


def notes(file):
    return [row.text("note") for row in table_with(Path(file), "note").rows()]


def keys(file):
    return [each.expected for each in wardround.show_cases(file).cases]


@pytest.mark.parametrize(
    ("value", "layout", "text"),
    [
        (70 / 1.75**2, "0.0", "22.9"),
        (2.675, "0.00", "2.68"),
        (2.5, "0", "3"),
        (345.1, "0.00", "345.10"),
        (38.9, "000.0", "038.9"),
        (0.5, "#.##", "0.5"),
        (2, "0.0#", "2.0"),
        (-0.04, "0.0", "0.0"),
        (-1.25, "0.0", "-1.3"),
        (0.12345, "0.0%", "12.3%"),
        (5, '0"%"', "5%"),
        (500, '0 "mcg"', "500 mcg"),
        (2.5, r"General\ \m\g", "2.5 mg"),
        (5, '0" mg; daily"', "5 mg; daily"),
        ("5", '@" mg"', "5 mg"),
        ("x", '0;-0;"-";@', "x"),
        (1500, "#,##0", "1500"),
        (250000, '0,"k"', "250k"),
        (1500.5, "#,##0.00\\ [$€-407]", "1500.50 €"),
        (-5, "#,##0_);[Red]\\(#,##0\\)", "-5"),
        (-5, "0;[Red]0", "-5"),
        (-5, "+0;-0;0", "-5"),
        (5, "+0;-0;0", "+5"),
        (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_);_(@_)', "0"),
        (0.0004, '[<0.001]"<0.001";0.000', "<0.001"),
        (1, '"Yes";;"No"', "Yes"),
        (0, '"Yes";;"No"', "No"),
        (40, '"1:"0', "1:40"),
        (12345678, "000-00-0000", "012-34-5678"),
        (123456789012345, "0", "123456789012345"),
        (99990, "0.0E+00", "1.0E+05"),
        (0.00025, "0.00E+00", "2.50E-04"),
        (12345, "##0.0E+0", "12.3E+3"),
        (1.5, "# ?/?", "1 1/2"),
        (0.5, "# ??/??", "1/2"),
        (0.3, '?/10" pain"', "3/10 pain"),
        (datetime.time(1, 40), "h:mm", "1:40"),
        (datetime.time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (datetime.time(0, 2, 30, 400000), "mm:ss.0", "02:30.4"),
        (datetime.timedelta(hours=30, minutes=2), "[h]:mm", "30:02"),
        (JUNE, "m/d", "6/7"),
        (JUNE, "dd\\-mmm", "07-Jun"),
        (JUNE, "[$-409]mmmm\\ yyyy;@", "June 2026"),
        (JUNE, "dd/mm/yy", "2026-06-07"),
        (JUNE, "m/d/yy h:mm", "2026-06-07 14:05:00"),
    ],
)
def test_a_cell_is_read_as_its_format_shows_it(value, layout, text):
    assert notes(saved([["note"], [(value, layout)]])) == [text]


def test_dates_are_read_however_the_workbook_stores_them():
    rows = [["note"], [(JUNE, "yyyy-mm-dd")], [(datetime.time(1, 40), "h:mm")]]
    assert notes(saved(rows, iso_dates=True)) == ["2026-06-07", "1:40"]
    saved([["note"], [(46095, "0.00")]])
    assert notes(rewritten(('numFmtId="2"', 'numFmtId="31"'))) == ["2026-03-14"]
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in (["note"], [JUNE.date()]):
        book.active.append(row)
    book.save("mac.xlsx")
    assert notes("mac.xlsx") == ["2026-06-07"]


def test_keys_and_options_are_what_the_cells_show():
    rows = [
        ["question", "A", "B", "answer", "language"],
        ["Which titre?", None, None, (datetime.time(1, 40), "h:mm")],
        ["BMI?", None, None, (70 / 1.75**2, "0.0")],
        ["Which dose?", (500, '0 "mg"'), (500, '0 "mcg"'), "B"],
        ["Dichte?", None, None, (1.025, "0.000"), "de"],
        ["Which ICD-9 code?", None, None, (345.1, "0.00")],
    ]
    assert keys(saved(rows)) == ["1:40", "22.9", "B. 500 mcg", "1.025", "345.10"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ((datetime.time(1, 8), "h:mm"), "shows 1:08, which may be a ratio"),
        ((datetime.timedelta(hours=30, minutes=2), "[h]:mm:ss"), "shows 30:02:00, which may be"),
        ((JUNE, "dd\\-mmm"), "07-Jun looks like a range or a fraction"),
    ],
)
def test_what_a_spreadsheet_made_of_a_ratio_is_refused_only_where_it_is_graded(cell, message):
    for row in (["Which?", cell, "None", "A"], ["Which?", None, None, cell]):
        with pytest.raises(InputError, match=f"row 2: .*{message}"):
            keys(saved([["question", "A", "B", "answer"], row]))
    assert keys(saved([["question", "answer", "seen"], ["Safe?", "no", cell]])) == ["no"]


def test_a_formula_is_its_result_and_one_without_a_result_is_named():
    rows, never = [["id", "note"], [1, "=1-1"]], "row 2: B2 holds a formula that was never"
    with pytest.raises(InputError, match=never):
        notes(saved(rows))
    empty = "<v />" if not openpyxl.LXML else "<v></v>"
    with pytest.raises(InputError, match=never):
        notes(rewritten((empty, "<v>0</v>")))
    assert notes(rewritten((' fullCalcOnLoad="1"', ""))) == ["0"]
    assert notes(rewritten(('r="B2"', 'r="B2" t="str"'), ("<v>0</v>", "<v></v>"))) == [""]


def test_a_struck_out_row_is_left_out_and_named_once_in_each_reading(caplog):
    rows = [["patient_id", "question", "answer"], ["p1", "Old?", 0], [None, "New?", "yes"]]
    file = saved(rows, struck=["B2", "C2"], merged="A2:A3")
    for reading in (1, 2):
        (shown,) = wardround.show_cases(file).cases
        assert (shown.case.lineage.patient, shown.expected) == ("p1", "yes")
        assert caplog.text.count("left out 1 struck-out row (2)") == reading


def test_one_struck_out_cell_in_a_live_row_is_refused():
    with pytest.raises(InputError, match="row 2: A2 is struck out, but the rest"):
        keys(saved([["question", "answer"], ["Old?", "no"]], struck=["A2"]))


def test_a_recorded_cost_keeps_what_its_format_rounds_away():
    file = saved([["id", "response", "cost_usd"], ["c0", "A", (0.004, '"$"0.00')]])
    (run,) = wardround.run(questions(1), f"replay/{file}")
    assert run.cost_usd == pytest.approx(0.004)


def outcomes(cases, *responses):
    Path("kept.xlsx").write_bytes(Path(cases).read_bytes())
    file = saved([["id", "response"], *enumerate(responses, start=1)])
    (run,) = wardround.run("kept.xlsx", f"replay/{file}")
    return [each.outcome for each in sorted(wardround.results(run.id), key=lambda e: e.case)]


@pytest.mark.parametrize(
    ("column", "cell", "text"),
    [
        ("patient_id", (123456789012, "0.00E+00"), "123456789012"),
        ("patient_id", (41, ";;;"), "41"),
        ("id", (1, "0.00"), "1"),
        ("id", (7, "000"), "007"),
        ("tolerance", (0.025, "0%"), "2.5%"),
        ("tolerance", (0.04, "0.0"), "0.04"),
        ("tolerance", (2.5, '"$"0'), "2.5"),
        ("age", (17.6, "0"), "17.6"),
        ("change", (-0.04, '0.0" kg"'), "-0.04 kg"),
        ("cost", (250400, '0,"k"'), "250400"),
        ("confidence", (0.996, "0%"), "99.6%"),
        ("date", (JUNE.date(), "mmm-yy"), "2026-06-07"),
        ("date", (JUNE.date(), "d-mmm"), "2026-06-07"),
        ("at", (JUNE, "h:mm"), "2026-06-07 14:05:00"),
    ],
)
def test_what_is_no_answer_keeps_its_stored_value(column, cell, text):
    (row,) = table_with(Path(saved([[column, "note"], [cell, "x"]])), column).rows()
    assert row.text(column) == text


@pytest.mark.parametrize("cell", [(0.125, "0"), (-0.04, "0.0"), (0.004, "0%"), (0.4, '"$"0')])
def test_a_key_that_rounds_to_zero_is_refused(cell):
    with pytest.raises(InputError, match=r"row 2: answer holds .* rounds to zero"):
        keys(saved([["question", "answer"], ["How much?", cell]]))


def test_currencies_and_fractions_are_numbers():
    pairs = [
        ((1500, '"$"#,##0.00'), "$1,500"),
        ((1500.5, "#,##0.00\\ [$€-407]"), "1500.5"),
        ((-5, '"£"0.00;\\("£"0.00\\)'), "-5"),
        ((0.5, "# ?/?"), "0.5"),
        (0.5, (0.5, "# ?/?")),
        ((1 / 3, "# ?/?"), "1/3"),
        ((0.5, "# ?/?"), "1/2"),
        ((1.5, "# ?/?"), "1 1/2"),
        ((0.75, "?/4"), "0.75"),
        ((0.75, "?/4"), "3/4"),
        ((0.5, "?/4"), "1/2"),
        ((1 / 3, "# ?/?"), (1 / 3, "# ?/?")),
        ((datetime.time(9, 5), "h:mm"), (datetime.time(9, 5), "h:mm")),
    ]
    asked = [*(f"How much of drug {n}?" for n in range(12)), "When is it due?"]
    rows = [[n + 1, asked[n], key] for n, (key, _) in enumerate(pairs)]
    file = saved([["id", "question", "answer"], *rows])
    assert outcomes(file, *(response for _, response in pairs)) == ["correct"] * len(pairs)


def test_an_answer_finds_the_option_that_stores_its_number():
    head, doses = ["question", "A", "B", "answer"], [(5, '0" mg"'), (10, '0" mg"')]
    rows = [["Dose?", *doses, 10], ["Next?", *doses, "5"], ["Last?", 1, 2.5, (2.5, "0.00")]]
    assert keys(saved([head, *rows])) == ["B. 10 mg", "A. 5 mg", "B. 2.5"]
    for row in ([*doses, (10, '0" mcg"')], [(10, '0" mcg"'), doses[1], 10]):
        with pytest.raises(InputError, match="neither a letter"):
            keys(saved([head, ["Dose?", *row]]))
    with pytest.raises(InputError, match="shows them alike"):
        keys(saved([head, ["Dose?", (1.2, "0"), (1.4, "0"), "A"]]))


@pytest.mark.parametrize("layout", ["hh:mm", "hh:mm:ss", "hh:mm:ss\\ AM/PM"])
@pytest.mark.parametrize("minutes", [8, 16])
def test_a_titre_is_refused_in_any_format_that_changes_it(layout, minutes):
    with pytest.raises(InputError, match="may be a ratio"):
        keys(saved([["question", "answer"], ["ANA?", (datetime.time(1, minutes), layout)]]))


def test_times_are_options_where_the_question_asks_for_one():
    times = [(datetime.time(9, 5), "h:mm"), (datetime.time(10, 30), "h:mm")]
    rows = [["question", "A", "B", "answer"], ["When is the next dose due?", *times, "A"]]
    assert keys(saved(rows)) == ["A. 9:05"]


def test_cells_that_no_case_depends_on_are_not_refused(caplog):
    rows = [
        ["Version", "v1", "=TODAY()"],
        ["id", "question", "answer", "review", "length", "old"],
        [1, "Safe?", "yes", "ask again", "=LEN(B3)", None, "=1+1"],
        [2, "Old?", "no", "withdrawn", "=LEN(B4)"],
    ]
    file = saved(rows, struck=["B1", "F2", "D3", "A4", "B4", "C4"])
    (shown,) = wardround.show_cases(file).cases
    assert (shown.expected, dict(shown.case.strata)) == ("yes", {})
    assert "left out 1 struck-out row (4)" in caplog.text
    assert "no stratum length" in caplog.text


def test_a_struck_out_case_is_left_out_under_headers_of_the_users_own(caplog):
    rows = [["Frage", "Antwort", "Notiz"], ["Old?", "no", "withdrawn"], ["New?", "yes"]]
    options = wardround.ReadOptions(columns={"question": "Frage", "answer": "Antwort"})
    assert load_file(Path(saved(rows, struck=["A2", "B2"])), options).info.cases == 1
    assert caplog.text.count("row 2: left out") == 1


@pytest.mark.parametrize(
    "column", ["tolerance", "context", "patient_id", "mrn", "record_id", "site", "split"]
)
def test_cells_that_a_case_depends_on_are_refused(column):
    for cell, struck in (("=1+1", []), ("#REF!", []), (2, ["C2"]), (2, ["C1"])):
        with pytest.raises(InputError, match=r"row 2: C[12] (holds a formula|shows #|is struck)"):
            keys(saved([["question", "answer", column], ["Dose?", 5, cell]], struck=struck))


def test_a_score_out_of_four_is_no_fraction():
    file = saved([["id", "question", "answer"], [1, "Centor score?", 3], [2, "Wells?", 0.75]])
    assert not {"wrong", "correct"} & set(outcomes(file, "Answer: 3/4", "Answer: 3/4"))
