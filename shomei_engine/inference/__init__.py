"""Claims read from text, and answers that know when a fact was true."""
