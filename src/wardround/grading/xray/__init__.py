"""Grading an answer on a film, and what it rests on."""
