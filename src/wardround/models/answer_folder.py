"""A folder with one document for each case, as a vendor returns notes."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from wardround.core.errors import InputError, listing
from wardround.core.files import prose

_log = logging.getLogger("wardround")
_AFTERWORDS = re.compile(
    r"(?i)\(\d+\)|(?<![a-z])(?:v|version|rev|copy|draft) ?\d+"
    r"|(?<!\d)20\d\d-?\d\d-?\d\d(?:[_T -]\d{4}(?:\d\d)?)?(?!\d)"
)
"""The number of a copy or of a version, or a date."""
_OF_A_CASE = {"visit", "case", "encounter", "consultation", "id"}
_FILLERS = {"note", "notes", "transcript", "summary", "letter", "final", "draft", "soap", "output"}


def answers_in(folder: Path, case_ids: Sequence[str]) -> dict[str, str]:
    """Each case's text. A file is a case's if its name is the id, or else holds just that id."""
    exact, cases = set(case_ids), dict[tuple[str, ...], list[str]]()
    for case in case_ids:
        cases.setdefault(_parts(case), []).append(case)
    found, unmatched = dict[str, Path](), []
    files = prose.files_in(folder)
    usual = Counter(word for each in files for word in {*_parts(each.stem)})
    common = {word for word, count in usual.items() if count > max(1, len(files) / 2)} | _OF_A_CASE
    for file in files:
        name = file.stem if _parts(file.stem) or file.stem in exact else file.parent.name
        own = (
            [name]
            if name in exact
            else cases.get(_parts(name)) or _cases_within(name, cases, common)
        )
        if len(own) != 1:
            unmatched.append(file.name)
        elif not prose.is_prose(file):
            raise InputError(f"{file} cannot be read. Save it as {listing(prose.SUFFIXES, 9)}.")
        elif found.setdefault(own[0], file) != file:
            raise InputError(f"{found[own[0]]} and {file} both answer {own[0]}. Keep one of them.")
    if not found:
        raise InputError(
            f"No file in {folder} is named after a case. `cases show` lists their ids. It "
            f"holds: {listing(unmatched) or 'nothing'}."
        )
    if unmatched:
        _log.warning(
            "%s: these fit no one case, and are left out: %s.", folder, listing(unmatched, 20)
        )
    if loose := [f"{e.name} as {c}" for c, e in found.items() if _parts(e.stem) != _parts(c)]:
        _log.warning("%s: matched by part of their names: %s.", folder, listing(loose, 3))
    if absent := [each for each in case_ids if each not in found]:
        _log.warning("%s has no file for: %s.", folder, listing(absent, 20))
    return {case: prose.read_prose(file) for case, file in found.items()}


def _parts(name: str) -> tuple[str, ...]:
    """`Visit_007-note` is `visit 7`."""
    every = re.findall(r"\d+(?:[a-z](?![a-z]))?|[^\W\d_]+", name.casefold())
    return tuple(each.lstrip("0") or "0" for each in every if each not in _FILLERS)


def _cases_within(
    name: str, cases: dict[tuple[str, ...], list[str]], common: set[str]
) -> list[str]:
    """Words may stand around an id that has a number. Another number could be the id itself.

    Around a bare number, they must be the `common` words, since it may be a bed's or a draft's.
    """
    for own in map(_parts, (_AFTERWORDS.sub(" ", name), name)):
        numbers = [at for at, each in enumerate(own) if each[0].isdigit()]
        starts = range(numbers[0] + 1) if numbers else (0,)
        ends = range(numbers[-1] + 1 if numbers else len(own), len(own) + 1)
        is_plain = {each for each in own if not each[0].isdigit()} <= common
        within = (
            own[a:b] for a in starts for b in ends if is_plain or b - a > 1 or b - a == len(own)
        )
        if found := [case for each in within for case in cases.get(each, ())]:
            return found
    return []
