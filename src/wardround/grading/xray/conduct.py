"""The process of an episode on a film: what it cited, in what order, and at what cost."""

import re
from collections.abc import Iterator

from wardround.answer_key.conduct import Conduct
from wardround.answer_key.key import AnswerKey
from wardround.core.episode import Episode
from wardround.environments.xray.tools import ANSWER, COSTS, calls_in
from wardround.grading.xray.citations import citations

_HALF_COST = 4
"""The points at which the cost term is a half. Each further point still raises it."""
_A_RESULT = re.compile(
    r"(?i)\b(?:(?:ratio|measurement|ctr|distance) (?:was|is|has been) (?:not )?"
    r"(?:admitted|rejected|undetermined)"
    r"|(?:outlines?|overlay|crop|zoomed \w+) (?:shows?|confirms?))"
    r"\b|^\W*(?:admitted|rejected|undetermined)\."
)
_SUPPOSING = re.compile(r"(?i)\b(?:if|whether|unless|once|until)\b")


def tool_points(episode: Episode) -> list[int]:
    """Of each call."""
    names = (note.facts["name"] for note in episode.notes() if note.kind == "tool")
    return [COSTS.get(name, 1) for name in names if name != ANSWER]


def conduct(episode: Episode, key: AnswerKey) -> Conduct:
    """Consistency is the share of checks passed. Silence about a measurement is a failed one, or
    citing nothing would be the safest way to a high reward."""
    measured = [note.facts for note in episode.notes() if note.kind == "measurement"]
    bases = [each.basis for each in citations(episode)]
    faults = [
        {"invented": "a number that no tool had given", "rejected": "a number not admitted"}[each]
        for each in bases
        if each != "admitted"
    ]
    faults += _out_of_order(episode)
    if any(each["status"] == "admitted" for each in measured) and "admitted" not in bases:
        faults.append("an admitted measurement that it never cited")
    if not {each["name"] for each in measured}.issuperset(key.needs or ()):
        faults.append("a needed measurement that it never asked for")
    passed, points = bases.count("admitted"), sum(tool_points(episode))
    consistency = passed / (passed + len(faults)) if faults else 1.0
    if any(note.kind == "tool" and note.facts["is_error"] for note in episode.notes()):
        faults.append("a call that failed")
    return Conduct(consistency, points / (points + _HALF_COST), tuple(dict.fromkeys(faults)))


def _out_of_order(episode: Episode) -> Iterator[str]:
    seen = set[str]()
    for step, reply in zip(episode.steps, episode.replies, strict=False):
        seen.update(note.facts["name"] if note.kind == "tool" else "" for note in step.notes)
        for sentence in re.split(r"(?<=[.?!])\s+|\n", reply.text):
            if (said := _A_RESULT.search(sentence)) and not _SUPPOSING.search(sentence):
                is_a_view = re.match(r"(?i)outl|overl|crop|zoom", said[0])
                if seen.isdisjoint(("segment", "crop") if is_a_view else ("measure",)):
                    yield "a result before its call"
        is_calling = any(each.name != ANSWER for each in calls_in(reply))
        if is_calling and re.search(r"(?im)^\W*answer\W*:", reply.text):
            yield "an answer before its call's result"
