"""Fits encoders, probes, calibration and thresholds."""
