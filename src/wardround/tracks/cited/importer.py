"""Questions with a `sources` column. Where it is empty, the system brings its own."""

from collections.abc import Iterator

from wardround.cases.columns import draft, other_columns
from wardround.cases.importer import Draft, Importer, Source
from wardround.core.case import Preset, Question
from wardround.core.files.prose import within_the_limit
from wardround.core.sources import numbered
from wardround.tracks.cited.keys import CitedKey

_FROM_THESE = "Answer from the sources above. After each claim, cite its sources by number: [1]."
_WITH_YOUR_OWN = (
    "After each claim, cite its sources by number: [1]. End with a line that says Sources, and "
    "under it give each source's number and the passage that you rely on."
)


def _read(source: Source) -> Iterator[Draft]:
    for row in source.table.rows():
        sources = within_the_limit(numbered(row.values.get("sources")), row.place)
        context = "\n\n".join(
            filter(None, (row.text("context"), sources and f"Sources:\n{sources}"))
        )
        text = f"{row.required('question')}\n\n{_FROM_THESE if sources else _WITH_YOUR_OWN}"
        strata = other_columns(row, ("question", "context", "sources", "reference"))
        yield draft(row, Question(text, "open", context=context), CitedKey(sources), strata=strata)


IMPORTER = Importer(
    Preset(
        "Own cited answers",
        grader="citations",
        score="share of claims that their citations support",
    ),
    lambda t: t.has("question", "sources") and not (t.has("answer") or t.has("criterion")),
    _read,
    track="cited",
)
