#!/usr/bin/env python
"""The command line in a checkout. Installed, it is `labeling-study`."""

from labeling_study.cli import main

if __name__ == "__main__":
    main()
