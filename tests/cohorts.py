"""Invented cohorts, with outcomes and scores."""

import numpy as np
from sheets import write_rows

import wardround

Y = (0, 0, 1, 0, 0, 1, 0, 1, 1, 1)
P = (0.05, 0.1, 0.2, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9)
Q = (0.3, 0.1, 0.2, 0.5, 0.4, 0.6, 0.7, 0.3, 0.9, 0.5)
HOURLY = [
    {"stay": stay, "hour": hour, "risk": risk, "onset_hour": onset}
    for stay, onset, risks in (("septic", 5, (0.1, 0.6, 0.3, 0.4, 0.9)), ("well", "", (0.2, 0.7)))
    for hour, risk in enumerate(risks, start=1)
]


def ten(**columns):
    every = {"id": [f"e{n}" for n in range(10)], "outcome": Y, "p": P, "q": Q} | columns
    rows = zip(*every.values(), strict=True)
    return write_rows("ten.csv", [dict(zip(every, row, strict=True)) for row in rows])


def cohort(size, seed=0, **columns):
    """The file and its rows. `vendor` is the true risk, and each patient comes twice."""
    random = np.random.default_rng(seed)
    risks = (1 / (1 + np.exp(1.8 - 1.5 * random.normal(size=size)))).round(2).clip(0.01, 0.99)
    rows = [
        {"id": f"enc-{n:04}", "patient_id": f"MRN{n // 2:05}", "sex": "FM"[n // 2 % 2]}
        | {"outcome": int(random.random() < risk), "vendor": risk}
        for n, risk in enumerate(risks.tolist())
    ]
    rows = [row | {name: made(row) for name, made in columns.items()} for row in rows]
    return write_rows("cohort.csv", rows), rows


def scored(file, column, **options):
    (run,) = wardround.run(file, f"column/{column}", **options)
    return run


def values(run, *names):
    return [run.metrics[name].value for name in names]
