"""Risk scores, held against the outcomes of a cohort."""
