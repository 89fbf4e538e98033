"""Choosing memories for an agent, and wording what it is handed."""
