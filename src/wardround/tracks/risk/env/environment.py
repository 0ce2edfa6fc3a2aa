"""An encounter's row, as text. No system is asked, so this serves only to show a case."""

from wardround.core.episode import Step
from wardround.core.messages import Reply, user
from wardround.core.records import Json


class EncounterRow:
    def __init__(self, world: Json, *_: object) -> None:
        self._numbers: dict[str, list[float | None]] = world.get("numbers", {})

    async def start(self) -> Step:
        lines = (f"{name}: {', '.join(map(str, own))}" for name, own in self._numbers.items())
        return Step((user("\n".join(lines) or "Its scores are among its groups, or in a sheet."),))

    async def step(self, reply: Reply) -> Step:
        return Step(done=True)
