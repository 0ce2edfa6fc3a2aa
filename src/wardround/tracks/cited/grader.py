"""A judge checks each claim against its sources' passages. A bare link is left to clinicians."""

from wardround.core.episode import Episode
from wardround.grading.keys.key import AnswerKey
from wardround.grading.open.grader import OpenAnswers
from wardround.grading.open.judging import judged
from wardround.grading.open.prompts import Brief
from wardround.grading.verdict import Verdict
from wardround.tracks.cited.citations import read_answer
from wardround.tracks.cited.keys import CitedKey


class CitationGrader(OpenAnswers):
    version = "1"

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        text = episode.finished_text or ""
        if not isinstance(own := key.expected, CitedKey) or own.is_empty(text):
            return await super().grade(episode, key)
        answer, verdicts, asked = read_answer(text, own.sources), [], []
        for item, numbers in own.checks(answer):
            reason = "No judge has checked it."
            if not numbers:
                reason = "It has no source."
            elif not any(map(answer.has_a_passage, numbers)):
                reason = "Its source is a link or a title with no passage, and is not fetched."
            else:
                asked.append(item)
            verdicts.append(
                Verdict(item.id, None if numbers else False, reason=reason, about=item.about)
            )
        if asked and self._ask:
            verdicts += await judged(self._ask, self._panel, Brief(self._panel, episode), asked)
        return verdicts
