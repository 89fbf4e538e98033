"""MemPalace and mem0, measured on the same inputs with the same embedding model."""
