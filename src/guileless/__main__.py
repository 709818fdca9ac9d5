"""`python -m guileless` runs the command line."""

from guileless.cli import main

main()
