"""Bags as matrices on a device: whole, in blocks of rows, or in shards."""
