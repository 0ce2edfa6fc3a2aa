"""The readmission example in seismometer, for `risk_scores.py`. It runs in its own environment.

python seismometer_readmission.py DATA_FOLDER

It draws what an evidence map of these tables shows, and leaves out the slow profiles of features.
"""

import json
import sys
from pathlib import Path

import seismometer as sm
from seismometer.data.performance import BinaryClassifierMetricGenerator
from seismometer.table.analytics_table import binary_analytics_table
from seismometer.table.fairness import binary_metrics_fairness_table

SCORE, TARGET, THRESHOLD = "LGBM_score", "Readmitted", 0.2
GROUPS = ("race", "gender", "age", "admission_type_id", "discharge_disposition_id")
GROUPS += ("medical_specialty", "A1Cresult")

usage = {
    "entity_id": "patient_nbr",
    "context_id": "encounter_id",
    "primary_output": SCORE,
    "primary_target": TARGET,
    "predict_time": "ScoringTime",
    "cohorts": [{"source": each} for each in GROUPS],
    "event_table": {"type": "Type", "time": "EventTime", "value": "Value"},
    "events": [{"source": "TargetLabel", "display_name": TARGET, "usage": "target"}],
}
where = {"usage_config": "usage.yml", "data_dir": sys.argv[1], "info_dir": "outputs"}
where |= {"prediction_path": "predictions.parquet", "event_path": "events.parquet"}
where |= {"metadata_path": str(Path("metadata.json").resolve())}
where |= {"event_definition": "columns.yml", "prediction_definition": "columns.yml"}
Path("columns.yml").write_text(json.dumps({"events": [], "predictions": []}))
Path("usage.yml").write_text(json.dumps({"data_usage": usage}))
Path("config.yml").write_text(json.dumps({"other_info": where}))
Path("metadata.json").write_text(json.dumps({"modelname": "LGBM", "thresholds": [THRESHOLD]}))

sm.run_startup(config_path=".")
groups, metrics = sm.Seismogram().available_cohort_groups, BinaryClassifierMetricGenerator()
shown = ["Sensitivity", "Specificity", "PPV"]
parts = [
    sm.plot_model_evaluation({}, TARGET, SCORE, [THRESHOLD], True),
    binary_analytics_table(
        [f"{TARGET}_Value"], [SCORE], "Threshold", [0.1, THRESHOLD], shown, "Score", {}
    ),
    binary_metrics_fairness_table(
        metrics, shown, groups, 0.25, TARGET, SCORE, THRESHOLD, per_context=True
    ),
    sm.plot_cohort_lead_time("gender", groups["gender"], TARGET, SCORE, THRESHOLD),
    *(sm.plot_cohort_evaluation(n, e, TARGET, SCORE, [THRESHOLD], True) for n, e in groups.items()),
]
Path("seismometer.html").write_text("".join(getattr(e, "data", None) or e.value for e in parts))
