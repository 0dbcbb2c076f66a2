"""Training, evaluation and the promotion check."""
