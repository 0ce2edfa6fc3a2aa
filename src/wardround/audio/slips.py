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
_DECIMAL = re.compile(r"(?:(\d+) point|(?<![\w.])(?:point|\.)) ?((?:\d+)(?: \d\b)*)")
_SAME = {
    r"can ?not|can't": "can not",
    r"won't": "will not",
    r"(\w+)n't|(do|does|did|is|has|have|was)nt": r"\1\2 not",
    r"milligramm?e?s?|mgs": "mg",
    r"microgramm?e?s?|[µμu]g": "mcg",
    r"gramm?e?s?": "g",
    r"millilit(?:re|er)s?|mls": "ml",
    r"(unit|tablet|capsule|puff|drop|sachet)s": r"\1",
    r"and a half": "point five",
    r"once": "1 times",
    r"twice": "2 times",
    r"okay": "ok",
    r"u[mh]+|erm?|hm+|(?<!\d )mm+|ah": "",
}
_AMOUNT, _PERIOD = r"\d[\d.]*(?: (?:to|or) \d[\d.]*)?", "(?:minute|hour|day|night|week|month)"
_DOSE = re.compile(
    rf"\b(?:(?:{_AMOUNT}|half a|quarter of a) (?:mg|mcg|g|ml|unit|tablet|capsule|puff|drop|sachet)"
    rf"(?: (?:per|an?) (?:kg|kilo\w*|{_PERIOD}))*"
    rf"|{_AMOUNT} times (?:(?:a|per|each) {_PERIOD}|daily|weekly)"
    rf"|every {_AMOUNT} {_PERIOD}s|(?<=DRUG ){_AMOUNT})\b"
)
_NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nothing", "without", "neither", "nor", "nope"}
    | {"deny", "denies", "denied", "negative", "absent"}
)


def words_of(text: str) -> list[str]:
    """Without case, punctuation, fillers or remarks in brackets, and with numbers as digits."""
    text = re.sub(r"\[[^]]*\]|(?<=\d),(?=\d{3})", "", text.lower().replace("’", "'"))
    text = re.sub(r"(?<=\d)(?=[^\W\d])|[^\w'.]|\.(?!\d)", " ", re.sub(r"\bco-", "co", text))
    for said, usual in _SAME.items():
        text = re.sub(rf"\b(?:{said})\b", usual, text)
    text = _SPELT.sub(_in_digits, " ".join(text.split()))
    return _DECIMAL.sub(lambda e: f"{e[1] or 0}.{e[2].replace(' ', '')}", text).split()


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
    """An amount with its unit or after its drug, or how often."""
    text = " ".join("DRUG" if _DRUGS.fullmatch(word) else word for word in words)
    for found in _DOSE.finditer(text):
        first = text.count(" ", 0, found.start())
        yield range(first, first + len(found[0].split()))
