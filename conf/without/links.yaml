# @package _global_
# Each link is a word of its own.
text:
  links: false
