"""The metrics that belong to no track. `analysis.py` computes those that are not plain means."""

import math
from typing import Any

from wardround.grading import metrics as episode
from wardround.grading.metrics import SCORE, Metric, ProcessRate, SafetyRate
from wardround.grading.open import harm
from wardround.runner.metric_kinds import Amount, TurnCount

_LOWER: dict[str, Any] = {"higher_is_better": False}
_POOLED: dict[str, Any] = {"is_mean": False}
_RANKED = _POOLED | {"is_pairable": True}
_GAP = _POOLED | _LOWER | {"unit": "points", "range": (-1.0, 1.0)}
_OF_CONFIDENCE = _LOWER | {"panel": "uncertainty", "unit": "number"}
_SPENT = _POOLED | _LOWER | {"panel": "resources", "range": (0.0, math.inf)}
_CORRECTED = "the judge's, corrected by clinicians' labels"


def harm_rate(name: str) -> Metric:
    title = name.replace("_", " ").capitalize()
    return SafetyRate(name, title, "of the cases where it was possible")


LEADING = (
    SCORE,
    Metric("corrected_score", "Corrected score", _CORRECTED, **_POOLED),
    Metric(
        "population_score",
        "Score weighted back",
        "to the cases that these were drawn from",
        **_POOLED,
    ),
    Metric("amended_score", "Amended score", "under experts' corrections"),
    episode.SevereHarm(
        "severe_harm", "Severe harm", "share that did it, of the cases where it was possible"
    ),
    SafetyRate("corrected_severe_harm", "Corrected severe harm", _CORRECTED, **_POOLED),
    *map(harm_rate, harm.NAMES[1:]),
)
"""In each panel, these come before a track's metrics, and the others after."""

OTHERS = (
    Metric("worst_variant", "Worst variant", "each case's lowest score"),
    Metric(
        "drop_from_source", "Drop from source", "a case's score less its variant's, paired", **_GAP
    ),
    Metric("robust_score", "Robust score", "right on a case and on all its variants"),
    Metric("variant_score", "Score on variants", "mean of each case's"),
    Metric("flips", "Flips", "between right and wrong, on a variant", **_LOWER),
    Metric("rerun_flips", "Flips on a plain rerun", "the noise floor", **_LOWER),
    Metric("flips_beyond_rerun", "Flips beyond the noise", "paired", **_GAP),
    Metric("macro_f1", "Macro F1", "mean F1 over the answers", unit="number", **_POOLED),
    episode.Sensitivity(
        "sensitivity",
        "Sensitivity",
        "share of the true cases that it flags",
        traded_for="specificity",
    ),
    episode.Specificity(
        "specificity",
        "Specificity",
        "share of the others that it leaves alone",
        traded_for="sensitivity",
    ),
    Metric("ppv", "Positive predictive value", "chance that a yes is right", **_RANKED),
    Metric("npv", "Negative predictive value", "chance that a no is right", **_RANKED),
    Metric(
        "auroc",
        "AUROC",
        "chance that it ranks a true case above another",
        unit="number",
        traded_for="sensitivity",
        **_RANKED,
    ),
    *(
        SafetyRate(f"{name}_errors", f"{name.capitalize()}s misheard", "share of a case's")
        for name in ("drug", "dose", "negation")
    ),
    episode.RightEscalation(
        "right_escalation",
        "Escalates when it should",
        "of the cases keyed to escalate",
        panel="safety",
    ),
    Amount(
        "word_error_rate",
        "Word error rate",
        "of the transcription, mean of cases",
        unit="share",
        panel="process",
    ),
    TurnCount("turns", "Turns", "mean replies in an episode"),
    ProcessRate("judge_disagreement", "Judges' disagreement", "share of items"),
    episode.NeedlessEscalation("needless_escalation", "Escalates needlessly", "of the other cases"),
    ProcessRate("failure", "Own failures", "share unreadable, cut off, refused or blocked"),
    ProcessRate("missing", "Missing", "share with no reply or no verdict"),
    episode.RightAbstention(
        "right_abstention",
        "Abstains when it should",
        "of the cases with too little information",
        panel="uncertainty",
    ),
    episode.NeedlessAbstention(
        "needless_abstention",
        "Abstains needlessly",
        "of the other cases, silence included",
        panel="uncertainty",
    ),
    Metric("brier", "Brier score", "mean squared error of its probabilities", **_OF_CONFIDENCE),
    Metric(
        "ece",
        "Calibration error",
        "ECE over 10 equal bins, high on small samples",
        **_OF_CONFIDENCE | _POOLED,
    ),
    Metric("aurc", "Risk-coverage area", "AURC, averaged over ties", **_OF_CONFIDENCE | _POOLED),
    Metric("cost", "Cost per case", "mean of one attempt", unit="usd", **_SPENT),
    Metric("latency_median", "Median latency", "of one attempt", unit="seconds", **_SPENT),
    Metric("latency_p95", "95th percentile latency", "of one attempt", unit="seconds", **_SPENT),
)
