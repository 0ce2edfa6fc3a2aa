"""Who grades open answers, and how. It is frozen with the run."""

from typing import Literal

from msgspec.structs import replace

from wardround.core.records import Record, canonical, digest
from wardround.core.system import System

Mode = Literal["per-criterion", "per-case", "three-axis", "five-point"]
Layer = Literal["clinician", "rule", "judge"]
Probe = Literal["length", "position"]
DEFAULT_PRECEDENCE: tuple[Layer, ...] = ("clinician", "rule", "judge")


class Judge(Record, frozen=True):
    system: System
    code: str | None = None
    """The fingerprint of a Python function, whose name alone does not say what it does."""

    @property
    def identity(self) -> str:
        """Of all that can change its replies."""
        plain = replace(self.system, name="", price=None, key_env=None, base_url_env=None)
        return digest(canonical([plain, self.code]))


class Panel(Record, frozen=True):
    judges: tuple[Judge, ...] = ()
    prompt: str | None = None
    """The user's template, in place of ours."""
    mode: Mode = "per-criterion"
    published: bool = False
    precedence: tuple[Layer, ...] = DEFAULT_PRECEDENCE
    """Whose verdict stands, first to last."""
    probe: Probe | None = None
    """Set only to test the judges, and never for a run's own figures."""

    @property
    def configuration(self) -> str:
        """What a check against clinicians holds for."""
        judges = sorted(judge.identity for judge in self.judges)
        return digest(canonical([judges, self.prompt, self.mode, self.published]))[:12]
