"""One YAML 1.2 document of plain values, in which `no` is a word and no key may repeat."""

import datetime
from pathlib import Path
from typing import Any

from wardround.core.errors import InputError
from wardround.files import limits
from wardround.files.text import find_encoding


def read_yaml(path: Path) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        if path.stat().st_size > limits.YAML_BYTES:
            raise InputError(f"{path} is larger than the limit of 1 MiB. Check the path.")
        text = path.read_text(find_encoding(path, None)).lstrip("\ufeff")
        return _plain(YAML(typ="safe", pure=True).load(text), path, [limits.YAML_VALUES])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Flatten it.") from None
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = str(getattr(error, "problem", error)).partition(" with value")[0].splitlines()[0]
        raise InputError(
            f"{place}: not valid YAML ({problem}). Indent with spaces, and put a text that holds "
            "a colon, # or bracket in quotes."
        ) from None


def _plain(value: Any, path: Path, left: list[int]) -> Any:
    """A key with nothing after it is left out. Aliases can multiply values, so they are counted."""
    left[0] -= 1
    if left[0] < 0:
        raise InputError(f"{path} has more than {limits.YAML_VALUES:,} values. Shorten it.")
    if isinstance(value, dict):
        own = ((str(name), each) for name, each in value.items() if each is not None)
        return {_plain(name, path, left): _plain(each, path, left) for name, each in own}
    if isinstance(value, str):
        try:  # A pair of escapes, as JSON writes an emoji, is one character.
            return value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise InputError(f"{path} holds half of a \\u surrogate pair. Correct it.") from None
    if isinstance(value, list):
        return [_plain(each, path, left) for each in value]
    return value.isoformat() if isinstance(value, datetime.date) else value
