"""Backups: `create` writes one, and `restore` merges one into a home."""
