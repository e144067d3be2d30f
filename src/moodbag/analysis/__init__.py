"""A model's answers for a file, summed up: shares, their course over time, phrases and quotes."""
