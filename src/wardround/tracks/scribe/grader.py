"""The screens first, and then a judge. Only a judge or a clinician can clear a note."""

from collections.abc import Sequence

from msgspec.structs import replace

from wardround.core.episode import Episode
from wardround.core.files.limits import DOCUMENT_CHARACTERS
from wardround.core.judging import Layer
from wardround.grading import rouge
from wardround.grading.keys.key import AnswerKey
from wardround.grading.open.grader import OpenAnswers
from wardround.grading.open.item import ERROR
from wardround.grading.sentences import clauses
from wardround.grading.verdict import MarkedError, Verdict
from wardround.tracks.scribe.judging import Unanswered, judged_note
from wardround.tracks.scribe.keys import COPY, NoteKey, worst_first
from wardround.tracks.scribe.screens.screening import screened


class NoteGrader(OpenAnswers):
    version = "1"

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        note = (episode.finished_text or "")[:DOCUMENT_CHARACTERS]
        if not isinstance(own := key.expected, NoteKey) or own.is_empty(note):
            return await super().grade(episode, key)
        found = worst_first(screened(note, own.source))
        overlap = rouge.rouge(own.reference, note) if own.reference else {}
        verdicts = _verdicts(own, found, overlap, "rule")
        if not self._ask or any(each.kind == COPY for each in found):
            return verdicts
        try:
            judged, measures = await judged_note(self._ask, own, note)
        except Unanswered as failure:
            asked = (Verdict(e.id, None, by="judge", about=e.about) for e in own.items(note))
            return verdicts + [replace(each, reason=str(failure)) for each in asked]
        untrue = {each.text for each in (*found, *judged) if each.counts and each.text}
        measures["unsupported_facts"] = len(untrue) / len(clauses(note))
        return verdicts + _verdicts(own, judged, measures, "judge")


def _verdicts(
    key: NoteKey, found: Sequence[MarkedError], measures: dict[str, float], by: Layer
) -> list[Verdict]:
    verdicts = []
    for item in key.items(""):
        own = [e for e in found if e.counts and (item.id == ERROR or e.severity == "major")]
        value = True if own else None if by == "rule" else False
        reason = str(own[0]) if own else "No screen can clear a note." if by == "rule" else ""
        verdict = Verdict(item.id, value, reason=reason, by=by, about=item.about)
        is_last = item.id == ERROR
        verdicts.append(
            replace(verdict, findings=(*found,), measures=measures) if is_last else verdict
        )
    return verdicts
