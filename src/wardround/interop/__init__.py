"""Other tools' logs as runs, and runs as their logs."""
