"""Training in the environments that evaluate: corpora, fine-tuning and GRPO."""
