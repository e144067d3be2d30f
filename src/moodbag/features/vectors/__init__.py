"""Pretrained token vectors as features."""
