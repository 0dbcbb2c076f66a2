"""A small catalog of synthetic audio and lyrics, for a first run and for the tests."""
