"""Memories: what they are, and everything that can be done to one."""
