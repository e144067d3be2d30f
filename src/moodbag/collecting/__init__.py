"""Posts from Bluesky's search."""
