"""Fitting the ranker's weights and its floor."""
