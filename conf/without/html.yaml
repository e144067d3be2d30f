# @package _global_
# Tags and entities stay in the text.
text:
  html: false
