"""The metrics that only risk scores have. The others, such as AUROC, are common to every track."""

import math

from wardround.runner.metric_kinds import OfATable

_ANY = (-math.inf, math.inf)
OF_RANKS = ("auroc", "auprc")
OF_ALERTS = ("sensitivity", "specificity", "ppv", "npv", "alert_rate", "number_needed_to_evaluate")
OF_PROBABILITIES = ("brier", "observed_over_expected", "calibration_intercept", "calibration_slope")
AT_A_THRESHOLD = (*OF_ALERTS, "lead_time", "net_benefit")

METRICS = (
    OfATable(
        "auprc", "AUPRC", "average precision, whose floor is the prevalence", is_pairable=True
    ),
    OfATable(
        "alert_rate",
        "Alert rate",
        "share on which it alerts",
        unit="share",
        higher_is_better=False,
        is_pairable=True,
        traded_for="sensitivity",
    ),
    OfATable(
        "number_needed_to_evaluate",
        "Number needed to evaluate",
        "alerts for each event that they catch",
        unit="cases",
        range=(1.0, math.inf),
        higher_is_better=False,
    ),
    OfATable(
        "lead_time",
        "Lead time",
        "median from the first alert to the event, of those caught",
        unit="hours",
        range=(0.0, math.inf),
    ),
    OfATable(
        "net_benefit",
        "Net benefit",
        "true alerts less false ones at the threshold's odds, where no alerts give 0",
        range=(-math.inf, 1.0),
        is_pairable=True,
    ),
    *(
        OfATable(name, title, meaning, range=ends, ideal=ideal, panel="uncertainty")
        for name, title, meaning, ends, ideal in (
            (
                "observed_over_expected",
                "Observed over expected",
                "above 1, risks are too low",
                (0.0, math.inf),
                1.0,
            ),
            (
                "calibration_intercept",
                "Calibration intercept",
                "above 0, risks are too low",
                _ANY,
                0.0,
            ),
            ("calibration_slope", "Calibration slope", "below 1, risks are too extreme", _ANY, 1.0),
        )
    ),
)
