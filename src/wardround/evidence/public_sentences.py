"""The sentences that a public edition may repeat.

A caveat or a reason can quote a case, a file or an endpoint's error. So one is shown only as far
as it is made of the lines in `public_sentences.txt`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import resources

from wardround.core.errors import counted
from wardround.evidence.public_names import WITHHELD

LEFT_OUT = "Details are withheld."
_LISTED_CHARACTERS = 60
"""`listing` cuts a name to this."""
_NUMBER = r"[<>]?[-+]?\$?\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?%?"
_AMOUNT = rf"(?:(?:at least )?{_NUMBER}(?: s\b| h\b| points)?|no limit|not measured)"
_RANGE = rf"{_AMOUNT}(?: to {_AMOUNT})?"
_LOOK = r"run-[0-9a-f]+ \((?:pass|fail|inconclusive)\)"
_RECIPE = rf"[a-z_]+(?::[A-Za-z-]+)?@\w+ {_NUMBER}"
_SLOTS = {
    "n": _NUMBER,
    "figure": rf"{_RANGE}(?: \({_RANGE}\))?",
    "size": rf"{_NUMBER} (?:clean )?cases?(?: in {_NUMBER} clusters?)?"
    rf"(?:, {_NUMBER} (?:undecided|unread))*(?:, small group)?",
    "id": r"(?:(?:run|set)-)?[0-9a-f]{6,64}",
    "looks": rf"{_LOOK}(?:, {_LOOK})*(?: and {_NUMBER} more)?",
    "recipes": rf"{_RECIPE}(?:, {_RECIPE})*",
    "date": r"\d{4}-\d\d-\d\d",
}
_SLOT = re.compile(r"\{([^{}]*)\}")
_NEXT_SENTENCE = re.compile(r"(?<=[.!?])\s+|\Z")


@cache
def listed() -> list[str]:
    file = resources.files("wardround.evidence") / "public_sentences.txt"
    lines = file.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


class Sentences:
    def __init__(self, names: Mapping[str, str], stated: Iterable[str] = ()) -> None:
        """`names` gives each known name's public form. What is `stated` may be shown whole."""
        self._names = {name[:_LISTED_CHARACTERS]: own for name, own in names.items()} | dict(names)
        longest_first = sorted(filter(None, self._names), key=len, reverse=True)
        self._name = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        self._stated = set(stated)
        self._lines = [self._compiled(line) for line in listed()]
        self._seen: dict[str, str] = {}

    def shown(self, text: str) -> str:
        """The public form of the text, which says so if anything is left out."""
        if text not in self._seen:
            parts = [text] if text in self._stated else list(self._parts(text))
            self._seen[text] = " ".join([*filter(None, parts), *[LEFT_OUT] * (None in parts)])
        return self._seen[text]

    def each_shown(self, texts: Iterable[str]) -> list[str]:
        """The public form of each text, and a count of the texts that are wholly withheld."""
        every = list(map(self.shown, texts))
        kept = [each for each in every if each != LEFT_OUT]
        if more := len(every) - len(kept):
            kept.append(f"{counted(more, 'further note is', 'further notes are')} withheld.")
        return list(dict.fromkeys(kept))

    def _parts(self, text: str) -> Iterator[str | None]:
        at = 0
        while at < len(text):
            fitting = filter(None, (line.match(text, at) for line in self._lines))
            if found := next(fitting, None):
                yield self._filled(found)
            else:
                yield None
                found = _NEXT_SENTENCE.search(text, at + 1)
            at = found.end() if found else len(text)

    def _filled(self, found: re.Match[str]) -> str:
        said, at = "", found.start()
        for slot, text in found.groupdict().items():
            is_private = slot.startswith("private")
            own = WITHHELD if is_private else self._name.sub(lambda e: self._names[e[0]], text)
            said, at = said + found.string[at : found.start(slot)] + own, found.end(slot)
        return (said + found.string[at : found.end()]).rstrip()

    def _compiled(self, line: str) -> re.Pattern[str]:
        name, pattern = f"(?:{self._name.pattern})", ""
        names = f"{name}(?:(?:,| and) {name})*"
        open_slots = {"name": name, "names": names, "private": ".{1,300}?"}
        for place, part in enumerate(_SLOT.split(line)):
            if place % 2 == 0:
                pattern += re.escape(part)
            elif part in open_slots:
                pattern += f"(?P<{part}{place}>{open_slots[part]})"
            elif "|" in part:
                pattern += f"(?:{'|'.join(map(re.escape, part.split('|')))})"
            else:
                pattern += f"(?:{_SLOTS[part]})"
        return re.compile(pattern + r"(?:\s+|\Z)")
