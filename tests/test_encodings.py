"""Every reader gets its text from one opener."""

import gzip
import json
from pathlib import Path

import pytest
from sheets import write_text

from wardround import InputError
from wardround.audit import corpus
from wardround.core.files.opening import open_table
from wardround.core.files.text import read_text
from wardround.core.files.yaml_file import read_yaml
from wardround.runner.systems import read_systems

FRENCH = "Fièvre à 39 °C : faut-il 5 µg de plus ?"
MARKED = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


def asked(file, encoding=None):
    table = open_table(Path(file), is_header=lambda table: table.has("question"), encoding=encoding)
    return [row.text("question") for row in table.rows()]


@pytest.mark.parametrize(
    ("question", "encoding"),
    [
        *((FRENCH, each) for each in (*MARKED, "utf-16-le", "utf-16-be", "cp1252")),
        ("Какой препарат назначают первым при анафилаксии?", "cp1251"),
        ("Który lek należy podać najpierw we wstrząsie?", "cp1250"),
        ("过敏性休克的首选药物是什么?", "gbk"),
        ("アナフィラキシーの第一選択薬は何ですか?", "shift_jis"),
    ],
)
def test_a_sheet_of_one_row_is_read_and_any_other_encoding_announced(question, encoding, caplog):
    file = write_text("a.csv", f"question,answer\r\n{question},x\r\n", encoding)
    assert asked(file) == [question]
    assert ("is not UTF-8" in caplog.text) != encoding.startswith("utf-8")


def test_the_one_accent_at_the_end_of_a_long_sheet_counts(caplog):
    file = write_text("a.csv", "question\n" + f"{'word ' * 1000}\n" * 60 + "5 µg?\n")
    assert asked(file)[-1] == "5 µg?"
    assert asked(write_text("b.csv", f"question\n{FRENCH}\n", "cp1252")) == [FRENCH]
    assert "as in 'èvre à 39 °C" in caplog.text


@pytest.mark.parametrize("encoding", MARKED)
def test_documents_and_prompts_may_start_with_a_mark(encoding, caplog):
    record = json.dumps({"question": FRENCH}, ensure_ascii=False)
    assert asked(write_text("a.json", f"[{record}]\x1a", encoding)) == [FRENCH]
    assert asked(write_text("a.jsonl", f"{record}\r\n\ufeff{record}", encoding)) == [FRENCH] * 2
    assert read_yaml(Path(write_text("a.yaml", f'a: "{FRENCH}"', encoding))) == {"a": FRENCH}
    toml = Path(write_text("a.toml", '[systems.a]\r\nmodel = "µ"\r\n', encoding))
    assert read_systems(toml) == {"a": {"model": "µ"}}
    assert not caplog.text
    assert read_text(Path(write_text("a.txt", FRENCH, encoding))) == FRENCH


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("a.json", '[\n{"question": "5 µg"}]', asked),
        ("a.txt", '{"question": "a"}\n{"question": "5 µg"}', asked),
        ("a.yaml", "a: 1\nb: 5 µg", read_yaml),
        ("a.toml", '[systems.a]\nmodel = "µ"', read_systems),
    ],
)
def test_a_documents_encoding_is_never_guessed(name, text, read):
    with pytest.raises(InputError, match="line 2: this is not utf-8 text"):
        read(Path(write_text(name, text, "cp1252")))


def test_a_named_encoding_is_used_or_refused():
    assert asked(write_text("a.json", '[{"question": "5 µg"}]', "cp1252"), "cp1252") == ["5 µg"]
    file = write_text("a.csv", "question\n" + "Why?\n" * 3000 + "5 µg\n", "cp1252")
    with pytest.raises(InputError, match="line 3002: this is not utf-8 text"):
        asked(file, "utf-8")
    for name in ("utf-9", "hex"):
        with pytest.raises(InputError, match="There is no encoding"):
            asked(file, name)


@pytest.mark.parametrize("encoding", [*MARKED, "utf-16-be"])
def test_a_packed_corpus_is_searched_in_its_encoding(encoding):
    Path("a.gz").write_bytes(gzip.compress(FRENCH.encode(encoding)))
    assert corpus.holds(FRENCH, [Path("a.gz")])
