# The k features with the most mutual information with some class.
_target_: moodbag.features.selection.MutualInformation
k: 40000
