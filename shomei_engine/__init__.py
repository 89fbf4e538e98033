"""A governed record store: sealed, searchable, and able to prove that it erased something."""
