"""What WordNet, lexicons and word lists say of a word."""
