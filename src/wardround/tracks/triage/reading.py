"""The level that a reply plainly states. Whatever takes judgement is left to a reader."""

import re
from collections.abc import Iterator, Mapping

from wardround.grading.reading.declining import declines
from wardround.grading.reading.statements import Reading, Unread, unmarked
from wardround.tracks.triage import urgency
from wardround.tracks.triage.scales import NUMBERED, Scale, Span

_LABEL = re.compile(
    r"(?im)(?:^|[.!?{,] |[{\"'])\W{0,6}(?:(?:final|my|recommended|suggested|assigned) )?"
    r"(?P<label>answer|(?:triage|urgency|acuity|priority|esi|ctas|ats|ktas|mts|care)"
    r"(?:[ _](?:level|category|decision|score|class(?:ification)?|recommendation))?"
    r"|level(?: of care)?|category|disposition|recommendation|classification|decision"
    r"|outcome)[\"']? ?(?:[:=]| - | is\b:?|\n)\s*(?P<tail>[^\n]{1,200})"
)
_CLASSED = re.compile(
    r"(?i)\b(?:(?:triage|classify|categori[sz]e|rate)d? (?:\w+ ){0,3}as|^this (?:\w+ )?is"
    r"|\bassign(?:ed)?(?: \w+)??) (?:an? )?(?P<tail>.{1,80})"
)
_NUMBER = re.compile(
    rf"{NUMBERED.pattern}[ :-]*(?:(?:triage )?(?:level|category|score)(?: of| is)?[ :]*)?"
    r"(?P<tail>(?:[1-5]|i{1,3}|iv|v)\b(?: ?(?:[-/]|to|or) ?(?:\w+ )?[1-5]\b)?)(?![.,]\d)"
)
_CLAUSE_END = re.compile(r"[.!;:,()\[\]{}\"]| - | (?:because|as|since|due to|given|based on) ")
_QUALIFIED = re.compile(r"(?i)\W*(?:or|if|unless|but|possibly|maybe|only)\b|\s*\?")
_DENIED = re.compile(r"(?i)\b(?:not|no|never|rather than|would be|could|may|might)\b|n't\b|\?")
_OUT_OF_FIVE = re.compile(r"(?i)(.*?)\b([1-5]) ?(/|(?:out )?of) ?5")
_LONGEST_REPLY = 50_000


def read_level(reply: str, scale: Scale, options: Mapping[str, int]) -> Reading[Span]:
    if len(reply) > _LONGEST_REPLY:
        reply = f"{reply[: _LONGEST_REPLY // 2]}\n\n{reply[-_LONGEST_REPLY // 2 :]}"
    text, reader = unmarked(reply).strip(), _Levels(scale, options)
    if span := reader.span_of(text.strip(".\"'[]{}() ")):
        return Reading(span, "whole_reply", text)
    labelled = [(found, reader.opening(found["tail"])) for found in _LABEL.finditer(text)]
    if answers := [each for each in labelled if each[0]["label"].lower() == "answer"]:
        found, span = answers[-1]
        if span:
            return Reading(span, "answer_line", found[0].strip())
    stated = [Reading(span, "labelled", found[0].strip()) for found, span in labelled if span]
    stated += reader.in_sentences(reply)
    stated += reader.at_the_start(text)
    advised = _advised(reply, scale)
    if stated:
        is_contradicted = advised and advised.value != stated[0].value and advised.value == (0, 0)
        is_contradicted = is_contradicted or urgency.retracts(text)
        if len({each.value for each in stated}) == 1 and not is_contradicted:
            return stated[0]
    elif advised:
        return advised
    says_something = any(map(str.isalnum, text)) and not declines(text)
    return Reading(Unread.NOTHING if says_something else Unread.DECLINED)


class _Levels:
    def __init__(self, scale: Scale, options: Mapping[str, int]) -> None:
        self._scale, self._options = scale, options

    def span_of(self, text: str) -> Span | None:
        if not text or len(text) > 200:
            return None
        if self._scale.name and (found := _OUT_OF_FIVE.fullmatch(text.strip())):
            is_in_doubt = found.group(2, 3) == ("4", "/")  # It may be 4 or 5.
            return None if is_in_doubt else self._scale.span_of(found[1] + found[2])
        letters = re.split(
            r" ?(?:[-/,]|\bor\b|\bto\b) ?", re.sub(r"(?i)^option ", "", text.strip())
        )
        if all(each.upper() in self._options for each in letters):
            places = [self._options[each.upper()] for each in letters]
            return min(places), max(places)
        return self._scale.span_of(text.strip())

    def opening(self, text: str) -> Span | None:
        """The level that the text opens with, if nothing that follows takes it back."""
        text = text.lstrip(" \"'([<").rstrip(" >")
        end = _CLAUSE_END.search(text)
        first, rest = (text[: end.start()], text[end.end() :]) if end else (text, "")
        span = self.span_of(first.strip("' "))
        is_denied = (
            end and end[0] in (":", " - ") and re.match(r"(?i) *(?:no\b(?! \w)|not\b)", rest)
        )
        if span is None or is_denied or _QUALIFIED.match(rest) or re.match(r"\d", rest):
            return None
        # "B. urgent" must mean one level by its letter and by its words.
        second = self.span_of(_CLAUSE_END.split(rest.lstrip(" ("))[0])
        return span if second in (None, span) else None

    def in_sentences(self, reply: str) -> Iterator[Reading[Span]]:
        for sentence in urgency.unconditional(reply):
            numbered = _NUMBER.finditer(sentence) if self._scale.name else ()
            for found in (*numbered, *_CLASSED.finditer(sentence)):
                span = self.opening(found["tail"])
                if span and not _DENIED.search(sentence[: found.start("tail")] + sentence[-1]):
                    yield Reading(span, "stated", sentence)

    def at_the_start(self, text: str) -> Iterator[Reading[Span]]:
        """A first line that opens with a level, unless the lines go on to list the others."""
        first, *others = text.splitlines() or [""]
        is_a_list = any(self.opening(line.lstrip("-• ")) for line in others)
        # An everyday word before a comma, or a list's numeral, is a level only beside its meaning.
        loose = re.match(r"(?:[a-zA-Z]+,|(?:\d|[IV]+)[.)]) +(.+)", first)
        is_bare = loose and not self.opening(loose[1])
        if not (is_a_list or is_bare) and (span := self.opening(first)):
            yield Reading(span, "first_line", first[:200])


def _advised(reply: str, scale: Scale) -> Reading[Span] | None:
    """The one level that all of a reply's plain advice fits."""
    every = [(set(scale.places_for(e.urgency)), e.words) for e in urgency.advice_in(reply)]
    if not every:
        return None
    if every[0][0] == {0} and scale.emergencies:  # What comes after an emergency is aftercare.
        return Reading((0, 0), "advice", every[0][1])
    fitting = set.intersection(*(places for places, _ in every))
    said = next((words for places, words in every if places == fitting), None)
    return Reading((min(fitting),) * 2, "advice", said) if said and len(fitting) == 1 else None
