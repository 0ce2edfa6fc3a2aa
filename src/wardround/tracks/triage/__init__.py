"""Triage, and any other answer on an ordered scale."""
