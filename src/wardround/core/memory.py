"""Handing freed memory back to the system."""

import ctypes
from contextlib import suppress


def release_freed() -> None:
    """glibc keeps what many small objects held, and neither another thread nor a large array
    can use it. Elsewhere this does nothing."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
