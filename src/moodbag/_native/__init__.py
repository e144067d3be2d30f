"""What makes loops fast: Numba's wrapper, the hash table, ragged arrays and threads."""
