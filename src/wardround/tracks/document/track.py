"""Clinical documents: finding an error, and filling in fields."""

from wardround.grading.metrics import Metric
from wardround.runner.track import Track
from wardround.tracks.document.keys import CorrectionKey, FieldsKey


class DocumentTrack(Track):
    title = "documents"
    keys = (CorrectionKey, FieldsKey)
    asks_questions = True
    metrics = (
        Metric("field_precision", "Field precision", "share right of a document's values given"),
        Metric("field_recall", "Field recall", "share found of a document's values"),
        Metric("sentence_accuracy", "Sentence accuracy", "names the wrong sentence, or none"),
        Metric("correction_rouge1", "Correction", "ROUGE-1 with the reference"),
    )
