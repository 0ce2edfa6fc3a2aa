"""The grader of an imported run. Its verdicts were stored with it, so it can give no more."""

from wardround.answer_key.key import AnswerKey
from wardround.answer_key.verdict import Verdict
from wardround.core.episode import Episode


class Imported:
    version = "1"
    caveat: str | None = "The verdicts are that tool's. `wardround grade` replaces them with ours."

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        return []
