"""The daemon's HTTP interfaces."""
