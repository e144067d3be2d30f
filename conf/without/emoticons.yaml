# @package _global_
# Emoticons and emoji are dropped.
text:
  emoticons: false
