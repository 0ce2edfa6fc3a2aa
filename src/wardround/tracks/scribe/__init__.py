"""Clinical notes, held against what was said or charted, error by error."""
