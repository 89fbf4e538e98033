"""How a new memory stands to an old one. `verdicts.relate` is the way in."""
