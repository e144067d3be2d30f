"""Metrics, intervals, paired tests and diagnostics."""
