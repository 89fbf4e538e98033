"""The Shomei-compatible API under /v1."""
