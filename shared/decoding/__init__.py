"""Decoder processes that preprocess songs. Imports no torch."""
