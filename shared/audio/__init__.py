"""Audio input: file access, decoding, excerpt extraction and spectrograms."""
