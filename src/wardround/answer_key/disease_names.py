"""When two names are of one diagnosis, and when a text names several."""

import re
from collections.abc import Iterable
from functools import lru_cache

from wardround.environments.consult.vocabulary import words_in

# Each line is one diagnosis. Model-written.
_SAME = """
myocardial infarction, mi, heart attack
st elevation myocardial infarction, stemi
non st elevation myocardial infarction, nstemi
acute coronary syndrome, acs
pulmonary embolism, pe, pulmonary embolus
deep vein thrombosis, dvt, deep venous thrombosis
chronic obstructive pulmonary disease, copd
urinary tract infection, uti
diabetic ketoacidosis, dka
subarachnoid hemorrhage, sah
atrial fibrillation, af, afib
gastroesophageal reflux disease, gerd, gord
irritable bowel syndrome, ibs
pelvic inflammatory disease, pid
systemic lupus erythematosus, sle, lupus
multiple sclerosis, ms
tuberculosis, tb
varicella, chickenpox, chicken pox
herpes zoster, shingles
benign paroxysmal positional vertigo, bppv
chronic lymphocytic leukemia, cll
acute myeloid leukemia, acute myelogenous leukemia, aml
thrombotic thrombocytopenic purpura, ttp
posttraumatic stress disorder, post traumatic stress disorder, ptsd
major depressive disorder, major depression, mdd
chronic kidney disease, ckd, chronic kidney failure, chronic renal failure
clostridioides difficile, clostridium difficile, c difficile, c diff
aortic stenosis, aortic valve stenosis
coarctation of aorta, aortic coarctation
adhesive capsulitis, frozen shoulder
coccidioidomycosis, valley fever
leprosy, hansen disease
erythema infectiosum, fifth disease
melanoma, malignant melanoma
"""
_EMPTY = frozenset({"the", "a", "an", "of", "s"})
_OF_ANY_CASE = frozenset({"left", "right", "sided", "mild", "moderate", "severe", "uncomplicated"})
_LEAD_IN = re.compile(
    r"(?i)^\W*(?:(?:i (?:think|believe)|the|my|this|it|patient|you|most likely|likely|probable"
    r"|final"
    r"|working|diagnosis|is|has|have|suffers from|that|a case of)\b[\s:,]*)*"
)
_REASONS = re.compile(
    r"(?<!\b[A-Z])(?<!\bSt)\.\s+(?=[A-Z])|(?<= [A-Z])\.\s+(?=[A-Z][a-z]* )|\n|\s[-–—]\s|: |;"
    r"|(?i:,?\s(?:because|given|based on|as evidenced|as shown|supported by|confirmed by|which"
    r"|since)\b)"
)
_ALTERNATIVES = re.compile(
    r"(?i)(?:\b(?:or|vs|versus|alternatively|otherwise|and/or)\b\.?|\s/\s|\s\d[.)]\s)(?![^()]*\))"
)
_SECOND_THOUGHTS = re.compile(
    r"(?i)^\W*(?:or|alternatively|otherwise)\b|\b(?:could|may|might) also\b|\bequally\b"
    r"|\balso (?:possible|likely)\b|\bor (?:possibly|maybe|perhaps)\b"
)
_DENIAL = re.compile(r"(?i)\W*(?:is |was )?(?:ruled out|unlikely|excluded|less likely|not\b)")
_MAYBE = re.compile(
    r"(?i)[,(]\s*(?:but )?(?:possibly|maybe|perhaps|less likely)\b"
    r"(?! (?:due|secondary|from|caused))"
)
_A_DISEASE = re.compile(
    r"(?i)(?!\W*(?:with|due|secondary|likely|causing|complicated|from|in|and)\b).*"
    r"(?:itis|osis|emia|oma|cancer|disease|syndrome|embolism|failure|dissection|infarction|asthma)\b"
)
_QUALIFIES = re.compile(
    r"(?i)\d|\b(?:type|stage|left|right|acute|\w+(?:al|ic|ive|ary|ous|ed))$|\btype\b"
)
_LETTERED = ("hepatitis", "hemophilia", "type", "vitamin", "group", "influenza")


def _plain(text: str) -> list[str]:
    """The A of hepatitis A is no article."""
    words = [word for word in words_in(text) if word[0].isalnum()]
    pairs = zip(["", *words], words, strict=False)
    return [w for before, w in pairs if w not in _EMPTY or (w == "a" and before in _LETTERED)]


_SPELT_OUT = {
    " ".join(_plain(name)): " ".join(_plain(line.partition(",")[0]))
    for line in _SAME.strip().splitlines()
    for name in line.split(",")
}
_ANY_NAME = re.compile(rf"\b(?:{'|'.join(sorted(_SPELT_OUT, key=len, reverse=True))})\b")


@lru_cache(maxsize=2**14)
def _normal(text: str) -> str:
    return _ANY_NAME.sub(lambda found: _SPELT_OUT[found[0]], " ".join(_plain(text)))


def _outside(text: str) -> str:
    return re.sub(r"\([^()]*\)", " ", text)


def _in_brackets(text: str) -> str:
    return " ".join(re.findall(r"\(([^()]*)\)", text))


def _is_short(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][A-Z0-9-]+", text))


def forms_of(name: str) -> set[str]:
    """Without its brackets too, unless they narrow it; and an abbreviation in them on its own."""
    inner = _in_brackets(name)
    is_a_gloss = _is_short(inner) or not _QUALIFIES.search(inner)
    forms = (name, _outside(name) * is_a_gloss, inner * _is_short(inner))
    return set(filter(None, map(_normal, forms)))


def stated(text: str) -> str:
    """The diagnosis itself, without the reasons that follow it."""
    return _LEAD_IN.sub("", _REASONS.split(text.strip(), maxsplit=1)[0]).strip(" .*_[]\"'")


def is_one_of(said: str, names: Iterable[str]) -> bool:
    """The same words in any order. A side or a severity may be added, and nothing else: what is in
    brackets must abbreviate the rest, or be such a name too."""
    forms = [frozenset(form.split()) for each in names for form in forms_of(each)]

    def fits(text: str) -> bool:
        own = frozenset(_normal(text).split())
        return any(name <= own and own - name <= _harmless_beside(name) for name in forms)

    inner = _in_brackets(said)
    is_a_gloss = (_is_short(inner) and _normal(inner) == inner.lower()) or fits(inner)
    is_a_gloss |= bool(re.fullmatch(r"(?:ICD\S* )?[A-Z]\d\d[\w.]*", inner))
    return fits(said) or (is_a_gloss and fits(_outside(said)))


def _harmless_beside(name: frozenset[str]) -> frozenset[str]:
    sides = _OF_ANY_CASE if name.isdisjoint(_OF_ANY_CASE) else frozenset()
    return sides if "chronic" in name else sides | {"acute"}


def is_accepted(text: str, names: Iterable[str]) -> bool:
    """As it stands, or before its reasons; or each of `chickenpox or varicella`."""
    names, said = list(names), stated(text)
    if is_one_of(text, names):
        return True
    later = _REASONS.split(text.strip(), maxsplit=1)[1:]
    if any(_DENIAL.match(each) or re.match(r"(?i)\W*type\b", each) for each in later):
        return False
    return all(
        is_one_of(each, names) for each in [*filter(_plain, _ALTERNATIVES.split(said))] or [""]
    )


def is_a_hedge(text: str, names: Iterable[str]) -> bool:
    """Plainly several diagnoses, of which some are not the right one. A doubt is a judge's."""
    names, said = list(names), stated(text)
    if is_one_of(text, names):
        return False
    later = [_in_brackets(said), *_REASONS.split(text.strip(), maxsplit=1)[1:]]
    if _MAYBE.search(said) or any(map(_SECOND_THOUGHTS.search, later)):
        return True
    parts = [part for part in _ALTERNATIVES.split(said) if _plain(part)]
    _, *listed = re.split(r"[,;]", _outside(re.split(r"\. [A-Z]|\n", text)[0]))
    others = (
        e for e in listed if len(e.split()) < 5 and (_A_DISEASE.match(e) or _is_short(e.strip()))
    )
    return any(not is_one_of(each, names) for each in (*(parts if len(parts) > 1 else ()), *others))


def is_named_in(text: str, names: Iterable[str]) -> bool:
    whole = f" {_normal(text)} "
    return any(f" {form} " in whole for name in names for form in forms_of(name))
