"""What is on disk: the root key, the key store, the ledger and the database."""
