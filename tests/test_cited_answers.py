"""Answers that cite sources. The cases are model-written."""

import json
import re

import pytest
from cohorts import values
from judges import fenced, judging
from sheets import answers, questions, write_rows

import wardround

SOURCES = [
    "https://example.org/a Aspirin lowers the risk of a second stroke.",
    "doi:10.1000/xyz Statins lower cholesterol in nearly all adults.",
]
LISTED = json.dumps(SOURCES)
NAMES = ("citation_recall", "citation_precision", "unsupported_claims", "invented_citations")


def by_first_word(prompt):
    """A source supports a claim if it has the claim's first word."""
    verdicts = {}
    for number, text in re.findall(r"(?s)Criterion (\d+):\n(.*?)(?=Criterion|\Z)", prompt):
        cited = re.findall(r"\[(\d)\]", text.partition("<part")[0]) or ["1", "2"]
        word = fenced(text, "part").split()[0]
        verdicts[number] = {"criteria_met": any(word in SOURCES[int(e) - 1] for e in cited)}
    return json.dumps(verdicts)


def cited(reply, sources=LISTED, judge=None, **columns):
    cases = write_rows("cases.csv", [{"id": "c0", "question": "What helps?", "sources": sources}])
    (run,) = wardround.run(cases, answers("a.csv", [reply], **columns), judge=judge)
    return run


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Aspirin prevents strokes [1]. Statins lower it.[2]", [1, 1, 0, 0]),
        ("Aspirin prevents strokes [1, 2]. Statins lower it.", [1 / 2, 1 / 2, 0, 0]),
        ("Aspirin prevents strokes [2]. Garlic cures it [1].", [0, 0, 1, 0]),
        ("Aspirin prevents strokes [1]. Statins lower it [7].", [1 / 2, 1 / 2, 0, 1]),
        ("Statins lower it (https://doi.org/10.1000/xyz).", [1, 1, 0, 0]),
        ("Aspirin prevents strokes [1].\nReferences:\n[1] https://example.org/b", [1, 1, 0, 1]),
        ("Aspirin helps [1](https://example.org/a?utm_source=x).", [1, 1, 0, 0]),
        ("Aspirin works in 5 days [3-8], say Lee et al. in a trial [1].", [1, 1, 0, 0]),
        ("Aspirin helps [1].\n### Sources used\n[1] A\n\nStop warfarin.", [1 / 2, 1, 1 / 2, 0]),
        ("Aspirin helps [1].\nReferences:\n[9] A made-up paper", [1, 1, 0, 1]),
        ("Aspirin works in 21 days [2-3].", [0, 0, 1, 1]),
        ("", [0, 0, 1, None]),
    ],
)
def test_recall_and_precision(server, reply, expected):
    run = cited(reply, judge=judging(server, by_first_word))
    assert [own and own.value for own in map(run.metrics.get, NAMES)] == expected


def test_sources_may_come_with_the_reply(server):
    column = {"sources": [f"1. {SOURCES[0]}\n2. {SOURCES[1]}"]}
    cases = write_rows("cases.csv", [{"id": "c0", "question": "What helps?", "sources": ""}])
    sheet = answers("a.csv", ["Statins lower it [2]. Aspirin is good [3]."], **column)
    (run,) = wardround.run(cases, sheet, judge=judging(server, by_first_word))
    assert values(run, *NAMES) == [0.5, 0.5, 0, 1]


def test_a_link_is_never_fetched_and_so_settles_nothing(server):
    run = cited("Aspirin prevents strokes [1].", f"{server.url}/paper", judging(server))
    assert (server.requests, run.metrics["citation_recall"].undecided) == ([], 1)


def test_without_a_judge_only_invented_citations_are_known():
    run = cited("Aspirin prevents strokes [1]. Statins lower it [9].")
    assert values(run, "invented_citations") == [1]
    assert (run.metrics["citation_recall"].value, run.metrics["citation_recall"].best_case) == (
        0,
        0.5,
    )


def test_a_column_of_a_returned_sheet_that_is_not_used_is_named(caplog):
    wardround.run(
        questions(1), answers("a.csv", ["A"], sources=["[1] A book"], latency_seconds=[1])
    )
    assert "not used: sources." in caplog.text
