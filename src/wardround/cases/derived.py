"""Sets that are made from other sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from wardround.cases.labelled import Entry, LabelledSet
from wardround.cases.packed import PackedEntries, ids_of
from wardround.core.case import Case
from wardround.core.records import canonical, digest
from wardround.grading.keys.key import AnswerKey


def entry_of(case: Case, key: AnswerKey) -> Entry:
    return Entry(case.id, canonical(case), canonical(key))


def derived(source: LabelledSet, entries: Sequence[Entry], **changes: Any) -> LabelledSet:
    """A new set of these entries. It keeps only the media that they name."""
    if isinstance(whole := source.entries, PackedEntries):
        own_cases = whole.take(np.array([whole.cases.places[e] for e in ids_of(entries)], np.intp))
        content, order = own_cases.digests()
        size = {"digest": content, "cases": len(entries), "asides": len(own_cases.cases.erased)}
        info = replace(source.info, **size | changes, id="")
        info = replace(info, id=f"set-{digest(canonical([info, order]))[:12]}")
        return LabelledSet(info, own_cases, {})
    contents = [digest(each.case_bytes + each.key_bytes) for each in entries]
    cases = [each.case() for each in entries]
    own = {"digest": digest(canonical(sorted(contents))), "cases": len(entries), "id": ""}
    info = replace(source.info, **own | changes, asides=sum(e.lineage.aside for e in cases))
    named = {e["digest"] for c in cases for f in ("media", "masks") for e in c.world.get(f, ())}
    info = replace(info, id=f"set-{digest(canonical([info, contents]))[:12]}")
    return LabelledSet(info, entries, {name: source.media[name] for name in named})


def counted_in(labelled: LabelledSet) -> list[tuple[Case, AnswerKey]]:
    """The cases that count: no other forms, controls, variants or erased cases."""
    cases = ((each.case(), each) for each in labelled.entries)
    return [(case, entry.key()) for case, entry in cases if not case.lineage.aside]
