"""Bytes to tables and back: readers, writers, dates and the journal."""
