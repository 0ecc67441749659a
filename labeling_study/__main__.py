"""`python -m labeling_study`, which is how torchrun starts an installed copy."""

from labeling_study.cli import main

main()
