"""A source as the screens search it: one run of plain words, with its numbers in digits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit

from wardround.grading.keys.wording import plain_typography
from wardround.vocabulary import drugs

_SPEAKER = re.compile(r"\s*(?:\[([\w .]{1,20})\]|([A-Za-z][\w .]{0,20}):(?= ))")
_WITHIN_A_LINE = re.compile(
    r"(?i)(?<=\S) +(?=\[(?:doctor|patient)\]|(?<=[.?!] )(?:doctor|patient):)"
)
_OF_A_CLINICIAN = re.compile(r"(?i)doc|dr\b|^d$|clinician|physician|provider|nurse|gp")
_OF_A_PATIENT = re.compile(r"(?i)patient|^pt?$|guest|mother|father|parent")
_SENTENCE = re.compile(r"\S(?:[^.!?]|[.!?](?=[^\s.!?]))*[.!?]*")
_QUOTED = 120
_WORD = re.compile(r"\d+(?:\.\d+)?|\.\d+|[^\W\d_]+(?:'[a-z]+)?|[,;?]")
_REWRITES = (
    (r"(?<=\d),(?=\d{3}\b)|(?<=\b\d) (?=[05]00 ?(?:mg|mcg|iu|units)\b)", ""),
    (r"\bcan(?: ?not|'t| n't)|\bca n't", "can not"),
    (r" ?n't\b", " not"),
    (r"\b(?:u[mh]+|e[hr]m?|ah|you know)\b ?,?", ""),
)
_AFTER_DIGITS = ((r"\b(\d+) and a half\b", r"\1.5"), (r"(?<![\d.] )\bpoint (\d+)", r"0.\1"))


class Passage(NamedTuple):
    text: str
    """As the source has it."""
    words: tuple[str, ...]
    turn: int
    speaker: str
    """`clinician`, `patient`, or empty if the source does not say."""

    def around(self, at: int) -> str:
        """Speech may run on with no full stop, so a long passage is quoted around one word."""
        if len(self.text) <= 2 * _QUOTED:
            return self.text
        own = self.text.split()
        middle, reach = at * len(own) // len(self.words), _QUOTED // 6
        near = range(max(0, middle - 2 * reach), min(len(own), middle + 2 * reach))
        same = [each for each in near if own[each].casefold().startswith(self.words[at])]
        middle = min(same, key=lambda each: abs(each - middle), default=middle)
        return " ".join(own[max(0, middle - reach) : middle + reach])


def plain_words(text: str) -> tuple[str, ...]:
    plain = plain_typography(text).casefold()
    for pattern, new in _REWRITES:
        plain = re.sub(pattern, new, plain)
    plain = alpha2digit(plain, "en", 0)
    for pattern, new in _AFTER_DIGITS:
        plain = re.sub(pattern, new, plain)
    return tuple(_WORD.findall(plain))


def drugs_among(words: tuple[str, ...]) -> Iterator[tuple[int, frozenset[str]]]:
    """Each drug's name, by the place of its last word."""
    text = " ".join(words)
    at = count = 0
    for each in drugs.mentions(text):
        count, at = count + text.count(" ", at, each.end), each.end
        yield count, each.drugs


class SourceText:
    def __init__(self, text: str) -> None:
        self.passages = list(_passages(text))
        self.words = tuple(word for each in self.passages for word in each.words)
        self._owners = [(each, at) for each in self.passages for at in range(len(each.words))]
        self.places = defaultdict[str, list[int]](list)
        for at, word in enumerate(self.words):
            self.places[word].append(at)

    def quoted(self, at: int) -> str:
        passage, place = self._owners[at]
        return passage.around(place)

    @cached_property
    def drugs(self) -> list[tuple[int, frozenset[str]]]:
        return list(drugs_among(self.words))


@lru_cache(maxsize=64)
def source_of(text: str) -> SourceText:
    return SourceText(text)


def _passages(text: str) -> Iterator[Passage]:
    turn, speaker = 0, ""
    for line in _WITHIN_A_LINE.sub("\n", text).splitlines():
        label = _SPEAKER.match(line)
        name = (label[1] or label[2]) if label else ""
        own = "patient" if _OF_A_PATIENT.search(name) else ""
        own = "clinician" if _OF_A_CLINICIAN.search(name) else own
        turn, speaker = turn + (own != speaker or not own), own
        for found in _SENTENCE.finditer(line, label.end() if label and own else 0):
            if words := plain_words(found[0]):
                yield Passage(found[0].strip(), words, turn, speaker)


class Mismatch(NamedTuple):
    """What a screen found in one clause."""

    kind: str
    words: str
    source_text: str
    reason: str
    is_contradicted: bool = False
    is_major: bool = True
    """A suspicion is major only if the source plainly says something else."""
