"""The numbered sources that come with a question or with an answer."""

import json
import re
from contextlib import suppress

_ENTRY = re.compile(r"(?m)^[ \t*-]*(?:\[\^?(\d{1,3})\]:?|(\d{1,3})[.)](?= ))[ \t]*")
_NUMBER_FIELDS = ("id", "number", "n")


def sources_in(cell: object) -> dict[int, str]:
    """By number. They may be a JSON list, a numbered list, or else paragraphs or lines."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, list | tuple):
        return dict(_listed(each, at) for at, each in enumerate(cell, start=1))
    text = "" if cell is None else str(cell).strip()
    if first := _ENTRY.match(text):  # A passage may have a numbered list of its own.
        starts = [e for e in _ENTRY.finditer(text) if bool(e[1]) == bool(first[1])]
        ends = [*(each.start() for each in starts[1:]), len(text)]
        found: dict[int, str] = {}
        for start, end in zip(starts, ends, strict=True):
            number = int(start[1] or start[2])
            found[number] = f"{found.get(number, '')}\n{text[start.end() : end]}".strip()
        return found
    parts = re.split(r"\n\s*\n" if re.search(r"\n\s*\n", text) else r"\n| \| ", text)
    return dict(enumerate(filter(None, map(str.strip, parts)), start=1))


def _listed(entry: object, place: int) -> tuple[int, str]:
    if isinstance(entry, dict):
        own = next((str(entry[e]) for e in _NUMBER_FIELDS if str(entry.get(e)).isdecimal()), None)
        said = (str(e) for name, e in entry.items() if e and not (own and name in _NUMBER_FIELDS))
        return int(own[:4]) if own else place, "\n".join(said)
    found = _ENTRY.match(text := str(entry).strip())
    return (int(found[1] or found[2]), text[found.end() :]) if found else (place, text)


def numbered(cell: object) -> str:
    return "\n\n".join(f"[{number}] {text}" for number, text in sources_in(cell).items())
