"""How controllers bear what they were not evolved for."""
