"""The part of a fit that needs no torch: the held-out rows, the features of each split, and their caches."""
