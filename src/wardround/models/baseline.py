"""Floors: what a system scores by saying nothing, and by guessing."""

import random
from collections.abc import Sequence

from wardround.core.contracts import Attempt, Model, NoOptions, Provider
from wardround.core.errors import InputError
from wardround.core.messages import Message, Reply, Tool, Usage
from wardround.core.system import System

_WORDS = {"yes_no": ("yes", "no"), "yes_no_maybe": ("yes", "no", "maybe")}


class Baseline(Provider):
    billed = False

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.read_options(NoOptions)
        if system.target not in ("nothing", "random"):
            raise InputError(f"No {system.model}: use baseline/nothing or baseline/random.")

    def model_for(self, attempt: Attempt) -> Model:
        world = attempt.world
        if "record" in world:  # Silence would be an invalid action, which hides the true floor.
            return _Guess(("FINISH([])",))
        if self.system.target == "nothing":
            return _Guess(())
        if world.get("form") == "all_of":
            return _GuessSeveral(tuple(world["options"]))
        offered = (
            world.get("options") or world.get("scale") or _WORDS.get(world.get("form", ""), ())
        )
        return _Guess(tuple(f"Answer: {each}" for each in offered))


class _Guess:
    """Picks evenly among the answers on offer. An open question offers none."""

    def __init__(self, answers: tuple[str, ...]) -> None:
        self._answers = answers

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], *, seed: int
    ) -> Reply:
        text = random.Random(seed).choice(self._answers) if self._answers else ""
        return Reply(text=text, usage=Usage(0, 0), cost_usd=0.0)


class _GuessSeveral:
    """Picks evenly among the sets of one option or more."""

    def __init__(self, letters: tuple[str, ...]) -> None:
        self._letters = letters

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], *, seed: int
    ) -> Reply:
        bits = random.Random(seed).randrange(1, 2 ** len(self._letters))
        chosen = (letter for at, letter in enumerate(self._letters) if bits >> at & 1)
        return Reply(text=f"Answer: {', '.join(chosen)}", usage=Usage(0, 0), cost_usd=0.0)
