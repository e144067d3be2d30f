# @package _global_
# The query's words stay as they are.
text:
  query: false
