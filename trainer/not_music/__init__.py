"""Fits the head that detects audio that is not music. docs/not-music.md is its model card."""
