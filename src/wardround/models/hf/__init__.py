"""Models that run in PyTorch: the same code samples for evaluation and for training."""
