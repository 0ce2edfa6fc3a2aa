"""Verdicts that came with another tool's log. The episode holds them, as a note."""

import msgspec

from wardround.answer_key.key import AnswerKey
from wardround.answer_key.verdict import Verdict
from wardround.core.episode import Episode

NOTE = "imported"


class Imported:
    version = "1"
    caveat: str | None = "The verdicts are that tool's. `wardround grade` replaces them with ours."

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        kept = [e for note in episode.notes() if note.kind == NOTE for e in note.facts["verdicts"]]
        return msgspec.convert(kept, list[Verdict])
