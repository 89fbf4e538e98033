"""The files that memories are imported from, exported to and mirrored in."""
