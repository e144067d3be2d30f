# @package _global_
# Each @name is a word of its own.
text:
  mentions: false
