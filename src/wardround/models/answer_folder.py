"""A folder with one document for each case, as a vendor returns notes."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from wardround.core.errors import InputError, listing
from wardround.core.files import prose

_log = logging.getLogger("wardround")
_FILLERS = {"note", "notes", "transcript", "summary", "letter", "final", "draft", "soap", "output"}


def answers_in(folder: Path, case_ids: Sequence[str]) -> dict[str, str]:
    """Each case's text. A file is a case's if its name is the id, or else holds just that id."""
    exact, cases = set(case_ids), dict[tuple[str, ...], list[str]]()
    for case in case_ids:
        cases.setdefault(_parts(case), []).append(case)
    found, unmatched = dict[str, Path](), []
    for file in prose.files_in(folder):
        own = [file.stem] if file.stem in exact else _cases_named(_parts(file.stem), cases)
        if len(own) != 1:
            unmatched.append(file.name)
        elif not prose.is_prose(file):
            raise InputError(f"{file} cannot be read. Save it as {listing(prose.SUFFIXES, 9)}.")
        elif found.setdefault(own[0], file) != file:
            raise InputError(f"{found[own[0]]} and {file} both answer {own[0]}. Keep one of them.")
    if not found:
        raise InputError(
            f"No file in {folder} is named after a case, such as {listing(case_ids[:2])}. It "
            f"holds: {listing(unmatched) or 'nothing'}."
        )
    if unmatched:
        _log.warning(
            "%s: these fit no one case, and are left out: %s.", folder, listing(unmatched, 20)
        )
    if absent := [each for each in case_ids if each not in found]:
        _log.warning("%s has no file for: %s.", folder, listing(absent, 20))
    return {case: prose.read_prose(file) for case, file in found.items()}


def _parts(name: str) -> tuple[str, ...]:
    """`Visit_007-note` is `visit 7`."""
    every = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return tuple(each.lstrip("0") or "0" for each in every if each not in _FILLERS)


def _cases_named(name: tuple[str, ...], cases: dict[tuple[str, ...], list[str]]) -> list[str]:
    """Words may stand around the id. Another number may not, since it could be the id."""
    spans = ((a, b) for a in range(len(name)) for b in range(a + 1, len(name) + 1))
    within = (name[a:b] for a, b in spans if not any(map(str.isdigit, name[:a] + name[b:])))
    return cases.get(name) or [case for each in within for case in cases.get(each, ())]
