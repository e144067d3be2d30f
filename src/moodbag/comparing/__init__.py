"""Runs, models and other systems' answers to one table on the rows that they share, for `moodbag compare`."""
