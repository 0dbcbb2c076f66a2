"""Lyrics input: normalization, language detection, tokenization and n-gram features."""
