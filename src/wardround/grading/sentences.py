"""A note's statements, and how far the words of one are found in another text."""

import re
from collections.abc import Sequence

from wardround.grading.keys.wording import words

_BREAK = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!\bMrs\.)(?<!\bvs\.)(?<!\bal\.)(?<!\.[a-z]\.)\s+"
    r"|(?<=[。！？])"
)
_BULLET = re.compile(r"^\s*(?:[-*•#]+|\d{1,2}[.)])\s+")
_HEADINGS = re.compile(
    r"(?:(?:chief|complaint|history|of|present|illness|past|medical|surgical|social|family|review"
    r"|systems|physical|exam|examination|vitals?|signs|reviewed|results|assessment|and|plan"
    r"|impression|instructions|current|medications|allergies|subjective|objective|procedure"
    r"|cc|hpi|ros)\W*){1,5}",
    re.IGNORECASE,
)
_FILLER = frozenset(
    words(
        "a an the of to in on at for with by from and or but is are was were be been has have had "
        "he she his her they their it its this that as who patient patients reports states also s"
    )
)
_NEGATIONS = frozenset(words("no not none nil never denies denied negative without nope t"))
_STEM_LETTERS = 5
_SHORT_WORDS = 4


def sentences(text: str) -> list[str]:
    """Each distinct statement once. A short one keeps its heading, which may be all its meaning."""
    lines = [line for line in text.replace("**", "").splitlines() if any(map(str.isalnum, line))]
    found: list[str] = []
    heading = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        plain = _BULLET.sub("", line).strip()
        if _HEADINGS.fullmatch(plain) or _is_a_heading(line.strip(), following):
            # A heading that the note made up may state something, so it is never skipped.
            found += [heading] if _is_unsaid(heading, found) else []
            heading = plain.rstrip(": ")
            continue
        for part in filter(lambda part: any(map(str.isalnum, part)), _BREAK.split(plain)):
            is_short = len(part.split()) <= _SHORT_WORDS or _is_unsaid(heading, found)
            found.append(f"{heading}: {part}" if heading and is_short else part)
    return list(dict.fromkeys(found))


def clauses(text: str) -> list[str]:
    """Each distinct statement once, exactly as the text has it, without the usual headings."""
    lines = (_BULLET.sub("", line).strip() for line in text.splitlines())
    parts = (part.strip() for line in lines for part in _BREAK.split(line))
    said = (part for part in parts if any(map(str.isalnum, part)))
    return list(dict.fromkeys(each for each in said if not _HEADINGS.fullmatch(each.strip("*#_ "))))


def _is_a_heading(line: str, following: str) -> bool:
    if not following or len(line.split()) > _SHORT_WORDS or ":" in line[:-1]:
        return False
    if line.endswith(":") or _BULLET.match(line):
        return line.endswith(":") or line.startswith("#")
    opens_a_list = bool(_BULLET.match(following)) and line[-1].isalpha()
    return opens_a_list or (line.isupper() and " " in line)


def _is_unsaid(heading: str, found: Sequence[str]) -> bool:
    is_custom = bool(heading) and not _HEADINGS.fullmatch(heading)
    return is_custom and not any(each.startswith(heading) for each in found)


def terms(text: str) -> frozenset[str]:
    """The text's words, roughly stemmed, with every negation mapped to `no`."""
    kept = (word for word in words(text) if word not in _FILLER and word[0].isalnum())
    return frozenset(
        "no" if word in _NEGATIONS else word[:_STEM_LETTERS] if word.isalpha() else word
        for word in kept
    )


class Passages:
    def __init__(self, text: str) -> None:
        self._each: Sequence[tuple[str, frozenset[str]]] = [(s, terms(s)) for s in sentences(text)]

    def nearest(self, statement: str) -> str:
        """The sentence that shares the most words with the statement, or "" if none shares any."""
        own = terms(statement)
        nearest, theirs = max(self._each, key=lambda p: len(own & p[1]), default=("", own - own))
        return nearest if own & theirs else ""
