"""Memories in plain files, for a team: the mirror, and promotion into instructions files."""
