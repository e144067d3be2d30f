# Features that occur more often than this in some class.
_target_: moodbag.features.selection.Frequency
threshold: 3
