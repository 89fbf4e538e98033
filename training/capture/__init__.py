"""Fitting the local curator."""
