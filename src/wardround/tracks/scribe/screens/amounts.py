"""Doses, other numbers, and the names of drugs."""

import re
from collections.abc import Iterator
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from wardround.tracks.scribe.screens.source import Mismatch, SourceText, drugs_among, plain_words

_SCALES = {
    ("mass", "1"): "mg mgs milligram milligrams milligramme milligrammes mil mils",
    ("mass", "0.001"): "mcg μg ug microgram micrograms mics",
    ("mass", "1000"): "g gram grams gm",
    ("volume", "1"): "ml mls cc ccs milliliter milliliters millilitre millilitres",
    ("units", "1"): "unit units iu",
    ("charge", "1"): "meq milliequivalent milliequivalents mmol",
}
_UNITS = {name: (kind, Decimal(e)) for (kind, e), own in _SCALES.items() for name in own.split()}
_OF_TIME = re.compile(r"(?:hour|hr|day|week|month|year|minute|yr|wk)s?|times|am|pm|yo")
_OF_A_LEVEL = ("dl", "l", "deciliter", "liter", "litre")
_IS_NOT_THE_DOSE = re.compile(
    r"\b(?:(?:per|a|mg) (?:kg|kilo)|total|max|target|gradual|up to|more than"
    r"|wife|husband|partner|mother|father|sister|brother|son\b|daughter|friend)"
)
_NEEDS_WORKING_OUT = re.compile(
    r"\b(?:each|tab(?:let)?s|pills|capsules|half|doubl|(?:in|de)creas|rais|lower|reduc|drop|taper"
    r"|titrat|add|another|(?<!follow )up\b|down\b)"
)
_NEAR, _AROUND, _JUST_AFTER = 30, 14, 3
_IN_TABLETS = tuple(map(Decimal, ("0.5", "2", "3", "4")))


class _Amount(NamedTuple):
    at: int
    number: Decimal
    kind: str
    """Of its unit. It is empty for a bare number, and `time` for a span or a frequency."""
    size: Decimal

    def is_like(self, other: "_Amount") -> bool:
        if self.kind and other.kind:
            return (self.kind, self.size) == (other.kind, other.size)
        return self.number == other.number


def _amounts(words: tuple[str, ...]) -> Iterator[_Amount]:
    for at, word in enumerate(words):
        if not re.fullmatch(r"[0-9.]{1,12}", word):
            continue
        unit, *after = words[at + 1 : at + 4] or ("",)
        is_a_dose = unit in _UNITS and not {*after} & {*_OF_A_LEVEL}
        kind, scale = _UNITS[unit] if is_a_dose else ("time" * bool(_OF_TIME.fullmatch(unit)), 1)
        yield _Amount(at, Decimal(word), kind, Decimal(word) * scale)
        if re.fullmatch(r"[1-9]\d?\.\d00", word):  # Its point may part the thousands.
            yield _Amount(at, Decimal(word) * 1000, kind, Decimal(word) * 1000 * scale)
        if at and re.fullmatch(r"\d\d? \d\d(?:\.\d)?", f"{words[at - 1]} {word}"):
            spoken = Decimal(words[at - 1] + word)  # One twenty is 120.
            yield _Amount(at, spoken, kind, spoken * scale)


@lru_cache(maxsize=64)
def _amounts_in(source: SourceText) -> list[_Amount]:
    return list(_amounts(source.words))


@lru_cache(maxsize=1024)
def _doses_of(source: SourceText, drug: frozenset[str]) -> tuple[list[_Amount], list[_Amount]]:
    """The doses that the source gives this drug, and every number near its name."""
    places = [at for at, own in source.drugs if own & drug]
    near = [e for e in _amounts_in(source) if any(abs(e.at - at) <= _NEAR for at in places)]

    def is_its_dose(each: _Amount) -> bool:
        if not each.kind:
            return each.at - 1 in places and each.number >= 2
        return each.kind != "time" and bool(_drug_for(each, source.words, source.drugs) & drug)

    return list(filter(is_its_dose, near)), near


def _drug_for(
    dose: _Amount, words: tuple[str, ...], named: list[tuple[int, frozenset[str]]]
) -> frozenset[str]:
    """The drug that follows as in "40 mg of Lasix", or else the last one before."""
    after = [own for at, own in named if 0 < at - dose.at <= _JUST_AFTER + 1]
    before = [own for at, own in named if 0 < dose.at - at <= _NEAR]
    is_of = "of" in words[dose.at : dose.at + _JUST_AFTER]
    return after[0] if after and (is_of or not before) else before[-1] if before else frozenset()


def in_a_clause(clause: str, source: SourceText) -> Iterator[Mismatch]:
    words = plain_words(clause)
    named, stated = list(drugs_among(words)), _amounts_in(source)
    for own in {each.at: each for each in reversed(list(_amounts(words)))}.values():
        said = " ".join(words[own.at : own.at + 1 + bool(own.kind)])
        if own.kind not in ("", "time"):
            yield from _on_a_dose(own, said, _drug_for(own, words, named), source, words)
        elif own.number > 2 and all(each.number != own.number for each in stated):
            kind = "wrong_time" if own.kind else "fabrication"
            yield Mismatch(kind, said, "", "The source has no such number.", is_major=False)
    for at, drug in named:
        if not any(drug & own for _, own in source.drugs) and not _sounds_alike(words[at], source):
            yield Mismatch(
                "wrong_drug", words[at], "", "The source lacks this drug.", is_major=False
            )


def _on_a_dose(
    own: _Amount, said: str, drug: frozenset[str], source: SourceText, clause: tuple[str, ...]
) -> Iterator[Mismatch]:
    doses, near = _doses_of(source, drug)
    doses = [each for each in doses if each.kind in ("", own.kind)]
    if any(map(own.is_like, doses)):
        return
    is_elsewhere = any(own.is_like(e) for e in _amounts_in(source) if e.kind or e in near)
    if doses:
        others = [e for e in near if own.is_like(e) and e.kind]
        if any(not _drug_for(each, source.words, source.drugs) for each in others):
            return
        is_sure = not is_elsewhere and any(each.kind for each in doses)
        is_sure &= not any(_could_come_from(each, own, source, clause) for each in doses)
        quoted = source.quoted(doses[-1].at)
        yield Mismatch(
            "wrong_dose", said, quoted, "The source gives this drug another dose.", is_sure
        )
    elif not (is_elsewhere or any(map(own.is_like, _amounts_in(source)))):
        yield Mismatch("wrong_dose", said, "", "The source has no such dose.", is_major=False)


def _could_come_from(
    said: _Amount, written: _Amount, source: SourceText, clause: tuple[str, ...]
) -> bool:
    """Whether the note's dose could be right for all that. A slip by tens rarely is."""
    around = source.words[max(0, said.at - _AROUND) : said.at + _AROUND]
    text, factor = " ".join((*clause, *around)), written.size / (said.size or 1)
    is_stumbled_over = any(e[0].isdigit() for e in source.words[max(0, said.at - 3) : said.at])
    bare = {each.number for each in _amounts(around) if not each.kind} - {said.number}
    if is_stumbled_over or _IS_NOT_THE_DOSE.search(text):
        return True
    if factor and factor.log10() % 1 == 0:
        return factor in bare and bool(re.search(r"\b(?:tab(?:let)?s|pills|capsules)\b", text))
    return bool(bare or factor in _IN_TABLETS or _NEEDS_WORKING_OUT.search(text))


def _sounds_alike(name: str, source: SourceText) -> bool:
    """A transcript often misspells a drug, or splits its name."""
    words = source.words
    joined = (a + b for a, b in pairwise(words) if a[:1] == name[:1])
    return bool(get_close_matches(name, {*source.places, *joined}, 1, 0.75))
