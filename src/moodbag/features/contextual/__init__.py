"""A frozen transformer's token vectors as features."""
