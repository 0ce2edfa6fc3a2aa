"""Answers that cite sources, held against those sources."""
