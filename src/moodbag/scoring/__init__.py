"""A fitted model: its table, calibration and explanations. Nothing here imports torch."""
