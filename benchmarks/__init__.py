"""Speed figures beside those of other libraries: `python -m benchmarks --help`."""
