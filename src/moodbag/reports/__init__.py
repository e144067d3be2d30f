"""Findings as pages, files, TensorBoard events and tables in the terminal."""
