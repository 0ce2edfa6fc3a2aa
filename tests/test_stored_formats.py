"""What an earlier release stored still opens, whole. Its cases are model-written."""

import sqlite3
from contextlib import closing
from pathlib import Path

import needs

import wardround


def test_a_store_of_format_1_gives_the_figures_and_transcripts_that_it_did():
    Path(".wardround").mkdir()
    with closing(sqlite3.connect(".wardround/store.sqlite")) as database:
        database.executescript((needs.ROOT / "tests/stores/format-1.sql").read_text())

    questions, rubric = wardround.runs()

    assert (questions.score.value, questions.outcomes) == (0.5, {"correct": 2, "wrong": 2})
    assert (rubric.score.value, rubric.judge.calls) == ((5 - 2) / 5, 2)
    assert wardround.results(questions.id)[0].messages[-1].content == "Answer: A"
    assert wardround.grade(questions.id).metrics["severe_harm"].value == 0
    assert wardround.run("cases", "baseline/nothing")[0].cases == 2
