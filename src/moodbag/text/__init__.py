"""Strings to token ids: cleaning, tokens, spelling, negation, tags and stems."""
