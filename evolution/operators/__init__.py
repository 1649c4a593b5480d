"""Plain DEAP operators that know no robots."""
