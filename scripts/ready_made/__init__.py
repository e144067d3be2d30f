"""Rebuilds the ready-made models."""
