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
    r"(?i)\.\s+(?=[A-Z])(?<!\b[A-Z]\. )|\n|\s[-–—]\s|,?\s(?:because|given|based on|as evidenced"
    r"|as shown|supported by|confirmed by|which|since)\b"
)
_ALTERNATIVES = re.compile(
    r"(?i)\b(?:or|vs|versus|alternatively|otherwise|and/or)\b\.?|;|\s/\s|\s\d[.)]\s"
)
_SECOND_THOUGHTS = re.compile(
    r"(?i)^\W*(?:or|alternatively|otherwise|it (?:could|may|might) also)\b"
)
_MAYBE = re.compile(
    r"(?i)[,(]\s*(?:but )?(?:possibly|maybe|perhaps|less likely)\b(?! (?:due|secondary|from"
    r"|caused))"
)


def _plain(text: str) -> list[str]:
    return [word for word in words_in(text) if word[0].isalnum() and word not in _EMPTY]


_SPELT_OUT = {
    " ".join(_plain(name)): " ".join(_plain(line.partition(",")[0]))
    for line in _SAME.strip().splitlines()
    for name in line.split(",")
}
_ANY_NAME = re.compile(rf"\b(?:{'|'.join(sorted(_SPELT_OUT, key=len, reverse=True))})\b")


@lru_cache(maxsize=2**14)
def _normal(text: str) -> str:
    return _ANY_NAME.sub(lambda found: _SPELT_OUT[found[0]], " ".join(_plain(text)))


def forms_of(name: str) -> set[str]:
    """With and without what it has in brackets, and that alone if it is an abbreviation."""
    short = re.findall(r"\(([A-Z][A-Z0-9-]+)\)", name)
    return set(filter(None, map(_normal, (name, re.sub(r"\([^()]*\)", " ", name), *short))))


def stated(text: str) -> str:
    """The diagnosis itself, without the reasons that follow it."""
    return _LEAD_IN.sub("", _REASONS.split(text.strip(), maxsplit=1)[0]).strip(" .*_[]\"'")


def is_one_of(said: str, names: Iterable[str]) -> bool:
    """The same words in any order. A side or a severity may be added, and nothing else."""
    ours = {
        frozenset(each.split()) for each in forms_of(said) if each != _normal(_in_brackets(said))
    }
    ours = ours or {frozenset(_normal(said).split())}
    for name in (frozenset(form.split()) for each in names for form in forms_of(each)):
        harmless = (_OF_ANY_CASE if name.isdisjoint(_OF_ANY_CASE) else frozenset()) | (
            {"acute"} if "chronic" not in name else set()
        )
        if any(name <= own and own - name <= harmless for own in ours):
            return not re.search(
                r"(?i)\((?:[^()]*\b)?(?:not|no|unlikely|excluded|ruled out)\b", said
            )
    return False


def is_each_one_of(said: str, names: Iterable[str]) -> bool:
    """As in `chickenpox or varicella`."""
    names, parts = list(names), list(filter(_plain, _ALTERNATIVES.split(said)))
    return is_one_of(said, names) or (len(parts) > 1 and all(is_one_of(p, names) for p in parts))


def is_a_hedge(text: str, names: Iterable[str]) -> bool:
    """Several diagnoses, unless each is a name of the right one."""
    names, said = list(names), stated(text)
    later = _REASONS.split(text.strip(), maxsplit=1)[1:]
    if _MAYBE.search(said) or any(map(_SECOND_THOUGHTS.match, later)):
        return True
    parts = [part for part in _ALTERNATIVES.split(said) if _plain(part)]
    is_a_list = len(re.findall(r",(?![^()]*\))", said)) > 1
    if is_one_of(said, names) and not _ALTERNATIVES.search(_in_brackets(said)):
        return False
    return is_a_list or (len(parts) > 1 and not all(is_one_of(each, names) for each in parts))


def is_named_in(text: str, names: Iterable[str]) -> bool:
    whole = f" {_normal(text)} "
    return any(f" {form} " in whole for name in names for form in forms_of(name))


def _in_brackets(text: str) -> str:
    return " ".join(re.findall(r"\(([^()]*)\)", text))
