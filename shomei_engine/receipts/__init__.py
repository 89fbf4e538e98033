"""Signed, content-free evidence: issuing it, checking it and putting it into words."""
