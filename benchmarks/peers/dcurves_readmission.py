"""Net benefit on the readmission tables by dcurves, for `risk_scores.py`, in its own environment.

python dcurves_readmission.py DATA_FOLDER THRESHOLD...
"""

import json
import sys

import pandas as pd
from dcurves import dca

scores, events = (pd.read_parquet(f"{sys.argv[1]}/{e}.parquet") for e in ("predictions", "events"))
scores["outcome"] = scores.encounter_id.isin(events.encounter_id).astype(int)
curves = dca(scores, "outcome", ["LGBM_score"], thresholds=list(map(float, sys.argv[2:])))
print(json.dumps(curves[curves.model == "LGBM_score"].net_benefit.tolist()))
