"""The built-in tasks, one to a file."""
