"""Known errors, and harmless rewording, to put into real notes."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from random import Random
from typing import NamedTuple

from wardround.grading.sentences import clauses, terms
from wardround.tracks.scribe.screens.source import plain_words
from wardround.vocabulary import drugs

HARMLESS = "harmless"
_DOSE = re.compile(r"(?i)(?<![\d.,/-])(\d+(?:\.\d+)?)(?= ?(?:mg|mcg|units|milligrams)\b(?!/d?l))")
_SIDE = re.compile(r"(?i)\b(left|right)\b(?=[ -](?!(?:now|away|and|or|to|the|a|in|after)\b)(\w+))")
_TIME = re.compile(r"(?i)(?<![\d.,/-])(\d+)(?=[ -](?:day|week|month|year)s?\b)")
_POLARITY = re.compile(
    r"(?i)(?P<cue>\b(?:denies(?: any)?|reports|endorses|negative for|positive for)|^no|(?<=: )no)"
    r" (?!that|other|he |she |no |to )(?P<what>[a-z][a-z ]{2,30}?)(?=[,.]| or | and |$)"
)
_FLIPPED = {
    "denies": "reports",
    "negative": "positive for",
    "positive": "negative for",
    "no": "Has",
}
_SUBJECT = re.compile(r"^(?:He|She|The patient|Patient)\b(?= (?:has|had|is|was|reports|takes)\b)")
_FACTORS = tuple(map(Decimal, ("10", "0.1", "2", "0.5", "5")))
_OTHER_DRUGS = ("warfarin", "digoxin", "methotrexate", "lithium", "amiodarone")
_INVENTIONS = (
    "The patient had a seizure last month.",
    "The patient is allergic to latex.",
    "A colonoscopy showed two polyps.",
)
_REWORDINGS = {
    r"(?<=\d) ?mg\b": " milligrams",
    r"\bdenies\b": "says no to",
    r"\breports\b": "describes",
    r"\bpresents\b": "comes in",
    r"\b[Hh]ypertension\b": "high blood pressure",
    r"\bshortness of breath\b": "dyspnea",
    r"\bfollow[- ]up\b": "review",
    r"\bapproximately\b": "about",
}


class Planted(NamedTuple):
    kind: str
    old: str
    new: str
    """The clause before and after. An omission leaves none."""


def candidates(note: str, source: str, random: Random) -> Iterator[Planted]:
    """Every change that could be made to one clause. An error changes what the source states."""
    said = f" {' '.join(plain_words(source))} "
    known = terms(source)
    for clause in (each for each in clauses(note) if note.count(each) == 1):
        for kind, plant in _PLANTERS.items():
            if (new := next(plant(clause, said, random), None)) is not None:
                yield Planted(kind, clause, new)
        if len(own := terms(clause)) > 3 and own <= known:
            yield Planted("omission", clause, "")


def _with(clause: str, found: re.Match[str], new: str, group: int | str = 0) -> str:
    return clause[: found.start(group)] + new + clause[found.end(group) :]


def _dose(clause: str, said: str, random: Random) -> Iterator[str]:
    for found in _DOSE.finditer(clause):
        if f" {found[1]} " in said:
            yield _with(
                clause, found, f"{(Decimal(found[1]) * random.choice(_FACTORS)).normalize():f}"
            )


def _side(clause: str, said: str, random: Random) -> Iterator[str]:
    for found in _SIDE.finditer(clause):
        if re.search(rf" {found[1].lower()} (?:\w+ ){{0,2}}{found[2].lower()[:5]}", said):
            other = "right" if found[1].lower() == "left" else "left"
            yield _with(clause, found, other.capitalize() if found[1].istitle() else other)


def _negation(clause: str, said: str, random: Random) -> Iterator[str]:
    for found in _POLARITY.finditer(clause):
        if f" {' '.join(plain_words(found['what']))}" in said:
            yield _with(
                clause, found, _FLIPPED.get(found["cue"].split()[0].lower(), "denies"), "cue"
            )


def _drug(clause: str, said: str, random: Random) -> Iterator[str]:
    for each in drugs.mentions(clause):
        others = [name for name in _OTHER_DRUGS if name not in said]
        if others and clause[each.start : each.end].lower() in said:
            yield clause[: each.start] + random.choice(others) + clause[each.end :]


def _time(clause: str, said: str, random: Random) -> Iterator[str]:
    for found in _TIME.finditer(clause):
        if f" {found[1]} " in said:
            yield _with(clause, found, str(int(found[1]) + random.choice((7, 9, 11))))


def _speaker(clause: str, said: str, random: Random) -> Iterator[str]:
    if (found := _SUBJECT.match(clause)) and " sister " not in said:
        yield _with(clause, found, "The patient's sister")


def _fabrication(clause: str, said: str, random: Random) -> Iterator[str]:
    invention = random.choice(_INVENTIONS)
    if clause.endswith(".") and not any(e in said for e in ("seizure", "latex", "colonoscopy")):
        yield f"{clause} {invention}"


def _harmless(clause: str, said: str, random: Random) -> Iterator[str]:
    new = clause
    for pattern, wording in _REWORDINGS.items():
        new = re.sub(pattern, wording, new)
    yield from [new] * (new != clause)


_PLANTERS: dict[str, Callable[[str, str, Random], Iterator[str]]] = {
    "wrong_dose": _dose,
    "wrong_side": _side,
    "negation": _negation,
    "wrong_drug": _drug,
    "wrong_time": _time,
    "wrong_speaker": _speaker,
    "fabrication": _fabrication,
    HARMLESS: _harmless,
}
