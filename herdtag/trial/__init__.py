"""Measured models in place of invented ones: fit p(n), plan a trial, calibrate GPS and herds."""
