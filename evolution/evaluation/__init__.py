"""The one place where evolution touches environments."""
