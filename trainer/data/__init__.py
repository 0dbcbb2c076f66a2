"""Loading of labelled songs, and their cached features, targets and splits."""
