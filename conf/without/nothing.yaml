# @package _global_
# Every step stays: the row that the other ablations are compared with.
{}
