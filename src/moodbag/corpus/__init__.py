"""Tables to `Corpus`: columns, labels, votes, emoticon labels, splits and named sets."""
