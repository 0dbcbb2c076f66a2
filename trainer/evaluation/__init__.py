"""Evaluation of model versions against labels."""
