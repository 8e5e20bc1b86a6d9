"""Corrections that follow a fit: calibration, undoing class weights, and thresholds."""
