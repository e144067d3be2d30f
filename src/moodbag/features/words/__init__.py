"""Blocks made of a text's own words: unigrams, bigrams, character n-grams and context."""
