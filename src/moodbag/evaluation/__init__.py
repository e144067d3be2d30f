"""Metrics, intervals, paired tests, errors, reports and sweep tables."""
