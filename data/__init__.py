"""Corpora and word lists that ship with moodbag, each beside its licence."""
