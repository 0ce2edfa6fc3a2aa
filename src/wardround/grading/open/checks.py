"""Criteria that a rule decides."""

import json
import re
from functools import lru_cache
from typing import Any

from wardround.answer_key.key import AnswerKey, NumberKey, Rule
from wardround.answer_key.verdict import Verdict
from wardround.answer_key.wording import words
from wardround.grading.open.item import Item
from wardround.grading.rules import Rules

_WORD_BREAK = re.compile(
    r"(?<=\d)(?=[^\W\d])|(?<=\w)-(?=\w)|(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])"
)


def by_rule(item: Item, rule: Rule, answer: str, language: str | None) -> Verdict:
    """A value that cannot be read has no `answer`, so that a judge may look for it."""
    if rule.value:
        read = Rules().judge(answer, AnswerKey(rule.value, language=language))
        has_none = isinstance(rule.value, NumberKey) and not any(map(str.isdecimal, answer))
        # Being unreadable costs a positive criterion its points, but must not excuse a fault.
        is_open = read.answer is None and not item.wanted and not has_none
        value = None if is_open else read.value
        return Verdict(
            item.id, value, read.answer, "value", read.evidence, read.reason, about=item.about
        )
    if rule.kind == "schema":
        fault = _schema_fault(rule.argument, answer)
        met, evidence, reason = not fault, "", fault or "It fits the schema."
    else:
        evidence = _found(rule, answer)
        is_kept = bool(evidence) == (rule.kind != "forbidden")
        # Negative points are for breaking a requirement, and positive ones for keeping it.
        met = bool(evidence) if rule.kind == "pattern" else is_kept == item.wanted
        reason = "It is there." if evidence else "It is not there."
    return Verdict(item.id, met, None, rule.kind, evidence, reason, about=item.about)


def _found(rule: Rule, answer: str) -> str:
    if rule.kind == "pattern":
        found = re.search(rule.argument, answer, re.IGNORECASE | re.MULTILINE)
        return (found[0][:200] or "(no text)") if found else ""
    said = _spaced(answer)
    return next((p.strip() for p in rule.argument.split("|") if _spaced(p) in said), "")


def _spaced(text: str) -> str:
    """Words that a phrase must match whole. A sign stays, and `mg/kg` is another word than `mg`."""
    text = re.sub(r"(\d ?[^\W\d]+)/(?=[^\W\d])", r"\1per", text)
    return f" {' '.join(words(_WORD_BREAK.sub(' ', text)))} "


def _schema_fault(schema: str, answer: str) -> str:
    """Of the last fenced block, or else of all from the first bracket to the last."""
    fenced = re.findall(r"```\w*(.*?)```", answer, re.DOTALL)
    opening, end = re.search(r"[\[{]", answer), max(map(answer.rfind, "]}")) + 1
    bracketed = answer[opening.start() : end] if opening else ""
    try:
        document = json.loads(fenced[-1] if fenced else bracketed or answer)
    except (ValueError, RecursionError):
        return "It holds no valid JSON."
    fault = next(_validator(schema).iter_errors(document), None)
    return f"At {fault.json_path}: {fault.message[:200]}" if fault else ""


@lru_cache(maxsize=64)
def _validator(schema: str) -> Any:
    import jsonschema
    import referencing

    parsed = json.loads(schema)
    # With a registry of its own, no reference in the schema is fetched.
    return jsonschema.validators.validator_for(parsed)(parsed, registry=referencing.Registry())
