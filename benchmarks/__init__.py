"""Measures Talaria through its real interfaces. Run `python -m benchmarks --help`."""
