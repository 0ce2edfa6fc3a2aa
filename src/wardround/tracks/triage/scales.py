"""Ordered scales: the user's own, and the well-known ones."""

import re
from collections.abc import Sequence
from functools import lru_cache

from wardround.core.errors import InputError
from wardround.core.records import Record
from wardround.grading.keys.wording import words
from wardround.tracks.triage import urgency
from wardround.tracks.triage.urgency import EMERGENCY, SOME_TIME, USUAL_NAMES, Urgency

Span = tuple[int, int]
"""The places of the most urgent and the least urgent of some levels. The most urgent is 0."""
MOST_LEVELS = 25
NUMBERED = re.compile(r"(?i)\b(esi|ctas|ats|ktas|mts|manchester)(?![a-z])")
COLOURS = ("red", "orange", "yellow", "green", "blue")
_ESI = ("resuscitation", "emergent", "urgent", "less urgent", "non-urgent")
_MANCHESTER = ("immediate", "very urgent", "urgent", "standard", "non-urgent")
FIVE_LEVEL = "five-level"
_TELLING = re.compile(r"(?i)resuscitation|(?:less|very) urgent|orange|blue")
_BY_AMBULANCE = re.compile(r"(?i)ambulance|\d{3}")
_LEAD = {"esi", "ctas", "ats", "ktas", "mts", "manchester", "triage", "level", "category", "cat"}
_LEAD |= {"priority", "p", "option", "acuity", "code"}
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}
_ROMAN |= {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_BETWEEN = (r"\||,|;|/| or | to ", "[-–]")


class Scale(Record, frozen=True):
    levels: tuple[str, ...]
    """The levels' names, most urgent first."""
    meanings: tuple[str, ...] = ()
    """What each level stands for, where its name does not say."""
    emergencies: int = 1
    """How many of the first levels are emergencies."""
    name: str = ""
    """Set for a well-known scale of five levels."""

    def __str__(self) -> str:
        return " > ".join(self.levels)

    @property
    def described(self) -> tuple[str, ...]:
        pairs = zip(self.levels, self.meanings or self.levels, strict=True)
        return tuple(name if said in ("", name) else f"{name} ({said})" for name, said in pairs)

    def named(self, span: Span) -> str:
        return " to ".join(dict.fromkeys(self.levels[at] for at in span))

    def place_of(self, text: str) -> int | None:
        """The level that the whole of this text names."""
        spellings, said = _spellings(self), words(text)
        for spelling in (said, _bare(said)):
            if spelling in spellings:
                return spellings[spelling]
        is_short = len(said) <= 4 and not re.search(r"\bor\b|\bto\b|[/|]", text)
        places = self.places_for(own) if is_short and (own := urgency.of_a_label(text)) else []
        return places[0] if len(places) == 1 else None

    def span_of(self, text: str) -> Span | None:
        """The level, or the range of levels, that the whole of this text names."""
        if (place := self.place_of(text)) is not None:
            return place, place
        for between in _BETWEEN:
            parts = re.split(between, text)
            places = [at for part in parts if (at := self.place_of(part)) is not None]
            if len(places) == len(parts):
                return min(places), max(places)
        return None

    def places_for(self, advised: Urgency) -> list[int]:
        """The levels that such advice could mean. A level of unknown urgency is no emergency."""
        every = _urgencies(self)
        is_told = all(every) or (advised == EMERGENCY and all(every[: self.emergencies]))
        return [at for at, own in enumerate(every) if own and own & advised] if is_told else []


@lru_cache(maxsize=32)
def _spellings(scale: Scale) -> dict[tuple[str, ...], int]:
    found: dict[tuple[str, ...], int] = {}
    numbers = tuple("12345") if scale.name else ()
    for names in (scale.levels, scale.described, scale.meanings, numbers):
        for at, name in enumerate(names):
            for spelling in filter(None, (words(name), _bare(words(name)))):
                found.setdefault(spelling, at)
    return found


@lru_cache(maxsize=32)
def _urgencies(scale: Scale) -> list[Urgency | None]:
    if scale.name:  # These say how long a patient who has come may wait, and not where to go.
        return [None]
    found = [
        urgency.of_a_label(name) or urgency.of_a_label(said)
        for name, said in zip(scale.levels, scale.meanings or scale.levels, strict=True)
    ]
    # Beside "urgent", "see a doctor" is what is less urgent.
    exact = frozenset().union(*(each for each in found if each and len(each) == 1))
    return [each if not each or len(each) == 1 else each - exact for each in found]


def _bare(said: tuple[str, ...]) -> tuple[str, ...]:
    """`ESI level II` is 2."""
    while len(said) > 1 and said[0] in _LEAD:
        said = said[1:]
    return tuple(_ROMAN.get(each, each) for each in said)


def typed(levels: str) -> Scale:
    """The scale of `--levels`, as in `A=emergency>B=urgent`, or by its name, as in `ESI`."""
    if NUMBERED.fullmatch(levels.strip()):
        return well_known(levels.strip(), ())
    parts = levels.split(">") if ">" in levels else levels.split("<")[::-1]
    names, meanings = zip(
        *(map(str.strip, each.partition("=")[::2]) for each in parts), strict=True
    )
    spelt = set(map(words, names))
    if not 2 <= len(names) == len(spelt - {()}) <= MOST_LEVELS or ("<" in levels and ">" in levels):
        raise InputError(
            f"Write --levels as 2 to {MOST_LEVELS} different levels, most urgent first, in quotes: "
            "'emergency>urgent>routine>self-care', or 'A=emergency>B=urgent>C=routine'."
        )
    scale = Scale(names, meanings if any(meanings) else ())
    known = [urgency.of_a_label(said or name) for name, said in zip(names, meanings, strict=True)]
    in_order = [min(each) for each in known if each]
    if len(set(in_order)) > 1 and in_order == sorted(in_order, reverse=True):
        raise InputError(
            "--levels seems to start with the least urgent. Put the most urgent first."
        )
    if len(names) == len(COLOURS) and (usual := by_its_names(names)) and usual.levels == names:
        return usual
    if (named := NUMBERED.match(names[0])) and [_bare(words(e)) for e in names] == list(
        zip("12345")
    ):
        return well_known(named[1], names)
    is_as_usual = not any(known) and [_bare(words(e)) for e in names] == list(zip("12345"))
    return Scale(scale.levels, scale.meanings, 2 if is_as_usual else _emergencies(known))


def well_known(name: str, used: Sequence[str]) -> Scale:
    """A five-level scale, with each level spelt as in `used`, if it is there."""
    is_manchester = name.lower() in ("mts", "manchester")
    title = "Manchester" if is_manchester else name if name == FIVE_LEVEL else name.upper()
    meanings = _MANCHESTER if is_manchester else () if title == "ATS" else _ESI
    usual = Scale(COLOURS if is_manchester else tuple("12345"), meanings, 2, title)
    spelt = {usual.place_of(each): each for each in reversed(used)}
    numbered = (re.fullmatch(r"(\D*)[1-5]", e) for e in used if usual.place_of(e) is not None)
    prefix = next((each[1] for each in numbered if each), None)
    others = usual.levels if prefix is None else [f"{prefix}{each}" for each in "12345"]
    levels = tuple(spelt.get(at, other) for at, other in enumerate(others))
    if is_manchester and prefix is not None:
        meanings = COLOURS
    return Scale(levels, meanings, 2, title)


def by_its_names(used: Sequence[str]) -> Scale | None:
    """The five-level scale whose colours or official names these are."""
    for name in (FIVE_LEVEL, "manchester"):
        if None not in map(well_known(name, ()).place_of, used) and any(map(_TELLING.search, used)):
            return well_known(name, used)
    return None


def in_words(used: Sequence[str], is_whole: bool) -> Scale | None:
    """The scale that these words of urgency belong to. Unless `is_whole`, the others are added."""
    found = {each: urgency.of_a_label(each) for each in used}
    named = {own: name for name, own in reversed(found.items()) if own}
    if None in found.values() or (is_whole and len(named) < len(found)):
        return None
    kinds = {bool(_BY_AMBULANCE.search(name)) for name, own in found.items() if own == EMERGENCY}
    if len(kinds) > 1:  # They may be two levels.
        return None
    if SOME_TIME in named and urgency.URGENT in named and urgency.ROUTINE not in named:
        named[urgency.ROUTINE] = named.pop(SOME_TIME)
    if sum(map(len, named)) > len(covered := frozenset().union(*named)):
        return None
    if not is_whole:
        named |= {own: name for own, name in USUAL_NAMES.items() if not own & covered}
    order = sorted(named, key=min)
    return Scale(tuple(named[each] for each in order), (), _emergencies(order))


def _emergencies(urgencies: Sequence[Urgency | None]) -> int:
    """Down to the last level whose words say so, or else the first unless its words deny it."""
    places = (at + 1 for at, each in enumerate(urgencies) if each == EMERGENCY)
    return max(places, default=int(not urgencies[0]))
