"""The comparisons of two versions on which the promotion check decides."""
