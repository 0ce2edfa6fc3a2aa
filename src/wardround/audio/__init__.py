"""Sounds: decoding, transcribing, and the slips of a transcript."""
