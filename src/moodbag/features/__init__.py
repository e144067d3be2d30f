"""Tokens to `Bags`: n-grams, synsets, lexicons and topics; weighting and selection."""
