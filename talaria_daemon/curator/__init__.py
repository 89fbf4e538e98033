"""Deciding what in a session is worth remembering."""
