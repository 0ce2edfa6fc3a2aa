"""Keeping cases safe: hidden sets, the log of access, erasure and backups."""
