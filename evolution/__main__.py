"""`python -m evolution` is `swarm-evo`."""

from evolution.cli import main

main()
