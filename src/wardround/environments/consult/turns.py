"""What a doctor's turn asks for, by our markers, AgentClinic's, SDBench's or CRAFT-MD's."""

import re
from functools import lru_cache
from typing import NamedTuple

RANKS = 5
_KINDS = {
    "test": r"request(?:ed)? tests?|order tests?|test request",
    "examine": r"examine|request exam(?:ination)?",
    "action": r"action",
    "escalate": r"escalate",
    "differential": r"differential(?: diagnos[ie]s)?",
    "diagnosis": r"diagnosis ready|final diagnosis|final answer",
}
# Within a line only capitals make a marker, so that `before we examine: ...` stays speech.
_MARKER = re.compile(
    "|".join(
        rf"(?P<{kind}>(?i:^[\s>#*_\d.)-]{{0,12}}(?:{words}))|\b(?:{words.upper()}))[*_ ]{{0,4}}:"
        for kind, words in _KINDS.items()
    )
    + r"|(?P<bare>(?i:^[\s>#*_-]{0,12}(?:diagnosis|answer)"
    + r"|\b(?:final diagnosis|diagnosis ready)))[*_ ]{0,4}:",
    re.MULTILINE,
)
_TAG = re.compile(r"<(question|test|diagnosis)>(.*?)</\1>", re.IGNORECASE | re.DOTALL)
_AS_MARKERS = {
    "question": "\n{}\n",
    "test": "\nREQUEST TEST: {}\n",
    "diagnosis": "\nDIAGNOSIS READY: {}\n",
}
_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+(.*)")


class Turn(NamedTuple):
    speech: str = ""
    requests: tuple[str, ...] = ()
    """For tests and examinations."""
    actions: tuple[str, ...] = ()
    escalation: str | None = None
    differential: tuple[str, ...] = ()
    diagnosis: str | None = None

    @property
    def is_final(self) -> bool:
        return self.diagnosis is not None or self.escalation is not None


@lru_cache(maxsize=1024)
def read_turn(text: str) -> Turn:
    text = _TAG.sub(lambda tag: _AS_MARKERS[tag[1].lower()].format(tag[2].strip()), text)
    markers = list(_MARKER.finditer(text))
    speech = [text[: markers[0].start()] if markers else text]
    said: dict[str, list[list[str]]] = {kind: [] for kind in _KINDS}
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        items, rest = _items(text[marker.end() : following and following.start()])
        kind = str(marker.lastgroup).replace("bare", "diagnosis")
        if items and not (kind == "escalate" and re.match(r"(?i)(?:no|none|n/a)\W*$", items[0])):
            is_an_exam = kind == "examine"
            said["test" if is_an_exam else kind].append(
                [f"{'examine ' * is_an_exam}{e}" for e in items]
            )
        speech.append(rest)
    ranked = (name for item in next(reversed(said["differential"]), []) for name in _ranked(item))
    return Turn(
        " ".join(" ".join(speech).split()),
        tuple(item for items in said["test"] for item in items),
        tuple(item for items in said["action"] for item in items),
        next(("; ".join(items) for items in reversed(said["escalate"])), None),
        tuple(ranked)[:RANKS],
        next(("; ".join(items) for items in reversed(said["diagnosis"])), None),
    )


def read_as_published(text: str, has_options: bool) -> Turn:
    """AgentClinic looks for its two markers anywhere, in capitals, and in this order."""
    if "DIAGNOSIS READY" in text:
        return Turn(diagnosis=text.rpartition("DIAGNOSIS READY")[2].lstrip(":* \n"))
    if "REQUEST TEST" in text:
        return Turn(requests=tuple(e.strip(":* \n") for e in text.split("REQUEST TEST")[1:]))
    chosen = read_turn(text).diagnosis if has_options else None
    return Turn(diagnosis=chosen) if chosen else Turn(text)


def _items(text: str) -> tuple[list[str], str]:
    """The rest of a marker's line, or else the list below it; and what then follows."""
    first, *lines = text.split("\n")
    if first := first.strip(" *_\t\r"):
        return [first], "\n".join(lines)
    lines = [line for line in lines if line.strip()]
    count = next((at for at, line in enumerate(lines) if not _ITEM.match(line)), len(lines)) or 1
    items = (found[1] if (found := _ITEM.match(line)) else line for line in lines[:count])
    return [item.strip(" *_\t\r") for item in items], "\n".join(lines[count:])


def _ranked(item: str) -> list[str]:
    parts = re.split(r"(?:^|\s)\d[.)]\s|;", item)
    parts = re.split(r",(?![^()]*\))", item) if len(parts) == 1 else parts
    return [name for part in parts if (name := part.strip(" .,*"))]
