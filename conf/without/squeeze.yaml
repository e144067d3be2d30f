# @package _global_
# Runs of a letter stay as they are.
text:
  squeeze: false
