"""ROUGE F-measures, as the rouge-score package gives them without stemming."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

NAMES = ("rouge1", "rouge2", "rougel", "rougelsum")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
"""A Chinese or Japanese character is a word."""


def rouge(reference: str, answer: str) -> dict[str, float]:
    """The package drops all but ASCII, so a reference in another script is read by its words."""
    letters = "".join(filter(str.isalpha, reference))
    if 2 * len(letters.encode("ascii", "ignore")) < len(letters):
        reference, answer = _respelt(reference), _respelt(answer)
    ours, theirs = _tokens(reference), _tokens(answer)
    longest = _rows(ours, theirs)[-1].bit_count()
    values = (
        rouge_n(reference, answer, 1),
        rouge_n(reference, answer, 2),
        _f(len(ours) - longest, len(ours), len(theirs)),
        _f(_by_line(reference, answer), len(ours), len(theirs)),
    )
    return dict(zip(NAMES, values, strict=True))


def rouge_n(reference: str, answer: str, n: int) -> float:
    ours, theirs = (
        Counter(zip(*(tokens[at:] for at in range(n)), strict=False))
        for tokens in map(_tokens, (reference, answer))
    )
    return _f((ours & theirs).total(), ours.total(), theirs.total())


def _respelt(text: str) -> str:
    lines = map(_WORD.findall, text.casefold().split("\n"))
    return "\n".join(" ".join(word.encode().hex() for word in line) for line in lines)


def _tokens(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def _f(shared: int, first: int, second: int) -> float:
    return 2 * shared / (first + second) if shared else 0.0


def _rows(first: Sequence[str], second: Sequence[str]) -> list[int]:
    """The table of longest common subsequences, a row in each integer. A 0 bit adds one."""
    places: dict[str, int] = {}
    for at, token in enumerate(first):
        places[token] = places.get(token, 0) | 1 << at
    rows = [whole := (1 << len(first)) - 1]
    for token in second:
        matched = rows[-1] & places.get(token, 0)
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & whole)
    return rows


def _common(first: Sequence[str], second: Sequence[str]) -> Iterator[int]:
    """Yields the indexes in `first` of one longest common subsequence."""
    rows, i, j = _rows(first, second), len(first), len(second)

    def length(i: int, j: int) -> int:
        return i - (rows[j] & (1 << i) - 1).bit_count()

    while i and j:
        if first[i - 1] == second[j - 1]:
            i, j = i - 1, j - 1
            yield i
        elif length(i, j - 1) > length(i - 1, j):
            j -= 1
        else:
            i -= 1


def _by_line(reference: str, answer: str) -> int:
    theirs, hits = [_tokens(line) for line in answer.split("\n")], Counter[str]()
    for ours in map(_tokens, reference.split("\n")):
        hits.update(ours[at] for at in {at for line in theirs for at in _common(ours, line)})
    return (hits & Counter(_tokens(answer))).total()
