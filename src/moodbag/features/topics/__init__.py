"""LDA topics as features."""
