"""A scripted model and contract checks, for testing plug-ins."""

from wardround.testing.contracts import check_benchmark
from wardround.testing.scripted import Scripted, calls, says

__all__ = ["Scripted", "calls", "check_benchmark", "says"]
