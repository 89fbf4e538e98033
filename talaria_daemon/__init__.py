"""Talaria: memory for coding agents that its user can trust."""

__version__ = "0.2.0"
