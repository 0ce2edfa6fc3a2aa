"""The heavy parts, which are installed only on request."""

import importlib
import os
from typing import Any

from wardround.core.errors import InputError


def needed(module: str, extra: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"This needs the {extra} extra. In the clone, run: pip install '.[{extra}]'."
        ) from None
