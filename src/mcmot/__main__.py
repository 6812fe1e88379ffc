"""`python -m mcmot`."""

from mcmot.cli import main

main()
