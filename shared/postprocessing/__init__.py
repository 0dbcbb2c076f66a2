"""Converts scores to genres. Imports no torch."""
