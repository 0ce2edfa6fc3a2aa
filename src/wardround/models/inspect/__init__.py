"""Inspect's providers and messages. Only `provider` may be imported without its extra."""
