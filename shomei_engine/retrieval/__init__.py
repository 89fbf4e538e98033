"""Ranking in memory: embeddings, keywords, and a floor that says when to stay quiet."""
