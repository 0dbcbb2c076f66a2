"""What the trainer, the worker and the command line have in common."""
