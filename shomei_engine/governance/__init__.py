"""Holds, restriction and erasure: deciding, committing to the ledger, and enforcing."""
