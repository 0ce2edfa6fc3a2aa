"""How a transcript differs from what was said: in its words, and in those that can do harm."""

import re
from collections.abc import Iterator

from wardround.core.extras import needed

# Model-written. A drug that is not here is known by its ending, or else is missed.
_DRUGS = re.compile(
    r"paracetamol|acetaminophen|tylenol|ibuprofen|nurofen|naproxen|diclofenac|aspirin|codeine"
    r"|cocodamol|morphine|oxycodone|tramadol|fentanyl|insulin|metformin|gliclazide|warfarin|heparin"
    r"|clopidogrel|digoxin|amiodarone|adrenaline|epinephrine|epipen|salbutamol|albuterol|ventolin"
    r"|(?:levo)?thyroxine|allopurinol|methotrexate|lithium|gabapentin|pregabalin|sertraline"
    r"|fluoxetine|citalopram|trimethoprim|nitrofurantoin|cetirizine|fexofenadine|piriton|cyclizine"
    r"|loperamide|imodium|dioralyte|gaviscon|lemsip|microgynon|implanon|ondansetron|naloxone"
    r"|furosemide|spironolactone|amoxiclav|ce(?:f|ph)\w+(?:in|one|ime)"
    r"|\w{2,}(?:cillin|mycin|micin|floxacin|cycline|azole|ovir|pril|sartan|olol|dipine|statin|xaban"
    r"|parin|thiazide|[ae]sone|isone|olone|azepam|triptan|triptyline|tadine|tidine|pramide|mab)"
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_NUMBERS = {word: n for n, word in enumerate(_SMALL.split())}
_NUMBERS |= {
    word: 10 * n
    for n, word in enumerate(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2
    )
}
_SCALES = {"hundred": 100, "thousand": 1000}
_A_NUMBER = "|".join([*_NUMBERS, *_SCALES])
_SPELT = re.compile(
    rf"\b(?:a (?=hundred|thousand))?(?:{_A_NUMBER})\b(?:(?:(?<=dred|sand) and)? (?:{_A_NUMBER})\b)*"
)
_SAME = {
    r"can ?not|can't": "can not",
    r"won't": "will not",
    r"(\w+)n't": r"\1 not",
    r"milligramm?e?s?|mgs": "mg",
    r"microgramm?e?s?|[µμu]g": "mcg",
    r"gramm?e?s?": "g",
    r"millilit(?:re|er)s?|mls": "ml",
    r"(unit|tablet|capsule|puff|drop|sachet)s": r"\1",
    r"once": "1 times",
    r"twice": "2 times",
    r"okay": "ok",
    r"u[mh]+|erm?|hm+|mm+|ah": "",
}
_UNITS = ("mg", "mcg", "g", "ml", "unit", "tablet", "capsule", "puff", "drop", "sachet")
_NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nothing", "without", "neither", "nor", "nope"}
)


def words_of(text: str) -> list[str]:
    """Without case, punctuation, fillers or remarks in brackets, and with numbers as digits."""
    text = re.sub(r"\[[^]]*\]|(?<=\d),(?=\d{3})", "", text.lower().replace("’", "'"))
    text = re.sub(r"(?<=\d)(?=[^\W\d])|[^\w'.]|\.(?!\d)", " ", re.sub(r"\bco-", "co", text))
    for said, usual in _SAME.items():
        text = re.sub(rf"\b(?:{said})\b", usual, text)
    text = _SPELT.sub(_in_digits, " ".join(text.split()))
    return re.sub(r"(\d) point (\d)", r"\1.\2", text).split()


def _in_digits(spelt: re.Match[str]) -> str:
    """`twenty five` is one number, and `two three` two."""
    numbers, room = list[int](), 0
    for word in (each for each in spelt[0].split() if each not in ("a", "and")):
        if scale := _SCALES.get(word):
            numbers = numbers or [0]
            part = numbers[-1] % 1000
            numbers[-1], room = numbers[-1] - part + (part or 1) * scale, scale
        else:
            numbers += [0] * (_NUMBERS[word] >= room)
            numbers[-1] += _NUMBERS[word]
            room = 10 if _NUMBERS[word] >= 20 else 0
    return " ".join(map(str, numbers))


def slips(said: str, heard: str) -> dict[str, float]:
    """Each share is of the terms that were said or put in. It is absent where there are none."""
    ours, theirs = words_of(said), words_of(heard)
    if not ours:
        return {}
    compared = needed("jiwer", "audio").process_words(" ".join(ours), " ".join(theirs))
    kept = [each for each in compared.alignments[0] if each.type == "equal"]
    same = {at for each in kept for at in range(each.ref_start_idx, each.ref_end_idx)}
    figures = {"word_error_rate": float(compared.wer)}
    for name, finder in (("drug", drugs_in), ("dose", doses_in), ("negation", negations_in)):
        wanted, given = (list(finder(each)) for each in (ours, theirs))
        right = sum(same.issuperset(places) for places in wanted)
        lost, added = len(wanted) - right, max(0, len(given) - right)
        if total := right + max(lost, added):
            figures[f"{name}_errors"] = max(lost, added) / total
    return figures


def drugs_in(words: list[str]) -> Iterator[range]:
    return (range(at, at + 1) for at, word in enumerate(words) if _DRUGS.fullmatch(word))


def negations_in(words: list[str]) -> Iterator[range]:
    return (range(at, at + 1) for at, word in enumerate(words) if word in _NEGATIONS)


def doses_in(words: list[str]) -> Iterator[range]:
    """An amount with its unit, or how often."""
    for at, word in enumerate(words):
        following = words[at + 1 : at + 4]
        is_often = following[:1] == ["times"] and not {"day", "daily", "week"}.isdisjoint(following)
        if word[-1].isdigit() and following and (following[0] in _UNITS or is_often):
            yield range(at, at + 2)
