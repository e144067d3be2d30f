"""Files to `Corpus`: readers, votes, emoticon labels, splits and downloads."""
