# @package _global_
# Spelling is not corrected.
text:
  spelling: false
