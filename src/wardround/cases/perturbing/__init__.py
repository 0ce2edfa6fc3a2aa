"""Seeded changes to a case. Each keeps its key true, or changes it, or declines the case."""
