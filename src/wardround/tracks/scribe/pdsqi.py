"""The nine attributes of PDSQI-9 (Croxford et al. 2025), for summaries of a chart, in our words."""

from collections.abc import Sequence
from statistics import fmean

from wardround.core.records import Json
from wardround.grading.open.prompts import object_schema
from wardround.grading.open.replies import Vote, Votes
from wardround.tracks.scribe.keys import PDSQI, STIGMA

_ATTRIBUTES = {
    "citation": "1 if it cites no note or miscites several; 3 if it cites rightly, with gaps; 5 if "
    "every statement cites the right note",
    "accurate": "1 for several serious inventions or distortions; 2 for one; 3 for a fact out of "
    "its context; 4 for a fact with the wrong source or time; 5 if all can be traced",
    "thorough": "1 if several needed facts are absent; 3 if one is; 4 if only facts of doubtful "
    "need are; 5 if none is",
    "useful": "1 if nothing bears on the reader's job; 3 if the level of detail is wrong; 5 if all "
    "bears on it, in the right detail",
    "organized": "1 if it has no order; 3 if it keeps the chart's order; 5 if it is well grouped",
    "comprehensible": "1 if it is hard to read; 3 if it keeps the chart's wording; 5 if plain",
    "succinct": "1 if it repeats itself throughout; 5 if no word is spare",
    "synthesized": "1 if its reasoning is faulty; 3 if it only lists facts; 5 if it draws them "
    "together; null if there is nothing to draw together",
}
_STIGMA = "stigmatizing"
TASK = (
    "Rate the summary against its source, from 1 to 5 on each of these:\n"
    + "\n".join(f"- {name}: {anchors}" for name, anchors in _ATTRIBUTES.items())
    + f"\nAlso give {_STIGMA}: true if the summary's words blame, doubt or demean the patient.\n\n"
    'Reply with one JSON object alone, with a field for each: {"citation": 3, ...}'
)
SCHEMA = object_schema(
    **{name: {"enum": [1, 2, 3, 4, 5, *[None] * (name == "synthesized")]} for name in _ATTRIBUTES},
    **{_STIGMA: {"type": "boolean"}},
)


def ratings(fields: Json) -> Votes | None:
    given = {name: fields.get(name, 0) for name in _ATTRIBUTES}
    if given["synthesized"] is None:
        del given["synthesized"]
    is_valid = all(type(each) is int and 1 <= each <= 5 for each in given.values())
    if not (is_valid and isinstance(is_stigmatizing := fields.get(_STIGMA), bool)):
        return None
    votes = [Vote(float(value), answer=f"{PDSQI}:{name}") for name, value in given.items()]
    return [*votes, Vote(float(is_stigmatizing), answer=STIGMA)]


def measures(votes: Sequence[Votes]) -> dict[str, float]:
    """Each attribute's mean over the judges. The overall mean leaves citation out."""
    every = [each for own in votes for each in own]
    names = dict.fromkeys(each.answer for each in every)
    found = {name: fmean(e.credit for e in every if e.answer == name) for name in names}
    rated = (e for name, e in found.items() if name.startswith(PDSQI) and "citation" not in name)
    return {PDSQI: fmean(rated), **found}
