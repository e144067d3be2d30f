# @package _global_
# Each emoticon is a word of its own.
text:
  smile_classes: false
