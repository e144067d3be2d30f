# The k features with the highest chi-squared for some class.
_target_: moodbag.features.selection.ChiSquared
k: 40000
