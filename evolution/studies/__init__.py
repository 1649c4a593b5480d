"""Studies: many runs, as treatments × seeds, and tests of their champions."""
