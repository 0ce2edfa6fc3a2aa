"""The measurements that a system cites, against those that it was given."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from wardround.core.episode import Episode
from wardround.core.records import Json
from wardround.grading.xray.grader import in_words

Basis = Literal["admitted", "rejected", "invented"]
_NUMBER = re.compile(
    r"(?<![\w.])(?P<number>\d{1,4}(?:[.,]\d+)?|\.\d+)(?![.,]?\d)"
    r" ?(?P<unit>%|percent|mm\b|cm\b|millimet|centimet)?"
)
_NAMES = {
    "ctr": r"\bctr\b|cardio-?thoracic|\bct ratio|\bheart\b|cardiac",
    "mediastinal_ratio": r"mediastin",
    "lung_area_ratio": r"\barea\b",
}
_A_RATIO = re.compile(r"(?i)\bctr\b|\bratio|of the (?:chest|thora)|measur")
_BEFORE_A_LIMIT = re.compile(
    r"(?i)(?:\b(?:above|below|over|under|than|exceed\w*|beyond|threshold|limit|cut-?off|up to"
    r"|normal(?:ly)?(?: is| range|:)|at (?:most|least)|confiden\w+)|[<>≤≥]=?)"
    r"(?:\W+(?:the|an?|of|is|normal|usual|adult|upper|standard|about|or|equal|to|for|adults))*\W*$"
)
_AFTER_A_LIMIT = re.compile(r"(?i) ?(?:\w+ )?(?:threshold|limit|cut-?off|or (?:more|less)|sure)")
_UNITS = {"mm": 1, "millimet": 1, "cm": 10, "centimet": 10, "%": 0.01, "percent": 0.01, None: 1}


class Citation(NamedTuple):
    text: str
    basis: Basis
    """`rejected` takes in whatever the gate did not admit."""


def citations(episode: Episode) -> list[Citation]:
    """A limit is no citation, and nor is a number that the question itself gives."""
    episode, found, given = in_words(episode), [], list[Json]()
    opening = " ".join(each.text for step in episode.steps[:1] for each in step.messages)
    quoted = {each[0].strip() for each in _NUMBER.finditer(opening)}
    for step, reply in zip(episode.steps, episode.replies, strict=False):
        measured = (note.facts for note in step.notes if note.kind == "measurement")
        given += [each for each in measured if each["shown"] is not None]
        for number, before in _numbers(reply.text):
            basis = _basis(number, before, given)
            if basis != "invented" or number[0].strip() not in quoted:
                found.append(Citation(number[0].strip(), basis))
    return found


def _numbers(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for sentence in re.split(r"(?<=[.?!])\s+|\n", re.sub(r"(?m)^\W*TOOL\W*:.*", "", text)):
        for found in _NUMBER.finditer(sentence):
            before, after = sentence[: found.start()], sentence[found.end() :]
            is_a_length = _UNITS[found["unit"]] >= 1 and found["unit"]
            is_a_share = found["unit"] or not found["number"].isdigit()
            is_a_limit = _BEFORE_A_LIMIT.search(before) or _AFTER_A_LIMIT.match(after)
            if (is_a_length or (is_a_share and _A_RATIO.search(sentence))) and not is_a_limit:
                yield found, before


def _basis(number: re.Match[str], before: str, given: Sequence[Json]) -> Basis:
    """It matches if it is the measurement, rounded as far as it is written."""
    scale, written = _UNITS[number["unit"]], number["number"].replace(",", ".")
    value, slack = float(written) * scale, 0.501 * scale * 10 ** -len(written.partition(".")[2])
    named = [(e.end(), n) for n, said in _NAMES.items() for e in re.finditer(said, before.lower())]
    names = {max(named)[1], "relative_distance"} if named else {*_NAMES, "relative_distance"}
    names = {"distance"} if number["unit"] and scale >= 1 else names
    alike = [e["status"] for e in given if e["name"] in names and abs(e["shown"] - value) <= slack]
    return "admitted" if "admitted" in alike else "rejected" if alike else "invented"
