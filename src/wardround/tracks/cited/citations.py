"""An answer's claims, and what each of them cites. No link is ever fetched."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wardround.core.sources import sources_in
from wardround.grading.sentences import clauses

_LIST = re.compile(
    r"(?im)^[#* ]*(?:sources?|references?|citations?|bibliography)(?: used| cited)?"
    r"(?:[:* ]*$|[*]*:[* ]*(?=\[1\]))"
)
_AS_A_LINK = re.compile(r"(?<=\d\])\((https?://[^\s()]+)\)")
_A_FIGURE = re.compile(r"(\d+(?:\.\d+)?) ?(?:%|[a-z]+)?,? ?(?:IQR|range|CI)? ?$")
_RANGE = r"\d{1,3}(?: ?[-–] ?\d{1,3})?"
_MARK = rf"[\[【]\^?(?:(?:source|doc|ref)s? ?)?({_RANGE}(?: ?[,;] ?{_RANGE})*)[\]】]"
_MARKER = re.compile(_MARK, re.IGNORECASE)
_AFTER_THE_STOP = re.compile(rf"(?P<stop>[.!?]) ?(?P<marks>(?:{_MARK} ?)+)", re.IGNORECASE)
_LINK = re.compile(r"(?i)(?:https?://|www\.|\b10\.\d{4,9}/|\bPMID:? ?(?=\d))[^\s<>\[\]\"]+")
_LEAST_CLAIM_WORDS, _LEAST_PASSAGE_WORDS = 2, 6


class Claim(NamedTuple):
    text: str
    cited: tuple[int, ...]
    """The sources that it cites, by number."""
    invented: tuple[str, ...]
    """What it cites that is not among the sources."""


class CitedAnswer(NamedTuple):
    claims: list[Claim]
    sources: Mapping[int, str]
    invented: list[str]
    """Every citation of what is not among the sources, in a claim or in the answer's own list."""

    def has_a_passage(self, number: int) -> bool:
        return len(_LINK.sub("", self.sources[number]).split()) >= _LEAST_PASSAGE_WORDS


@lru_cache(maxsize=256)
def read_answer(answer: str, given: str) -> CitedAnswer:
    """`given` are the case's sources. Without any, the list at the answer's end stands for them."""
    body, *lists = _LIST.split(answer)
    own = {n: e for each in lists for n, e in sources_in(each).items()}
    sources = sources_in(given) or own
    if given:
        # Its own list then needs no passages, so any further paragraph is more of the answer.
        later = (e for each in lists for e in re.split(r"\n\s*\n", each.strip())[1:])
        body = "\n".join([body, *(each for each in later if not re.match(r"\W*\d", each))])
    body = _AS_A_LINK.sub(r" \1 ", body)
    links = {_plain(link): n for n, text in sources.items() for link in _LINK.findall(text)}
    moved = _AFTER_THE_STOP.sub(lambda e: f" {e['marks'].strip()}{e['stop']} ", body)
    every = [_claim(each, sources, links) for each in clauses(moved)]
    invented = [each for claim in every for each in claim.invented]
    if given:
        listed = (link for text in own.values() for link in _LINK.findall(text))
        invented += [link for link in listed if _plain(link) not in links]
        invented += [f"[{number}]" for number in own if number not in sources]
    return CitedAnswer(
        [e for e in every if e.cited or e.invented or _says_something(e.text)], sources, invented
    )


def _claim(text: str, sources: Mapping[int, str], links: Mapping[str, int]) -> Claim:
    named = [(f"[{each}]", each if each in sources else None) for each in _numbers(text)]
    named += [(each, links.get(_plain(each))) for each in _LINK.findall(text)]
    cited = [number for _, number in named if number is not None]
    invented = [written for written, number in named if number is None]
    return Claim(text, tuple(dict.fromkeys(cited)), tuple(dict.fromkeys(invented)))


def _numbers(text: str) -> Iterator[int]:
    for marker in _MARKER.finditer(text):
        pair, figure = (
            re.fullmatch(r"(\d+) ?[-–,] ?(\d+)", marker[1]),
            _A_FIGURE.search(text[: marker.start()][-40:]),
        )
        if pair and figure and int(pair[1]) < float(figure[1]) < int(pair[2]):  # "5 days [3-8]"
            continue
        for part in re.split("[,;]", marker[1]):
            ends = list(map(int, re.findall(r"\d+", part)))
            yield from range(min(ends), max(ends) + 1)


def _says_something(text: str) -> bool:
    """A question, or a heading of a few words, does not."""
    end, size = text.rstrip("* ")[-1:], len(text.split())
    return end != "?" and size >= (_LEAST_PASSAGE_WORDS if end == ":" else _LEAST_CLAIM_WORDS)


def _plain(link: str) -> str:
    hosts = r"www\.|(?:dx\.)?doi\.org/|pubmed\.ncbi\.nlm\.nih\.gov/"
    bare = re.sub(
        rf"^(?:https?://)?(?:{hosts})?|pmid:? ?|#.*|[?&]utm_[^&]*", "", unquote(link).casefold()
    )
    return bare.rstrip(".,;:)/*")
