# Every feature stays.
{}
