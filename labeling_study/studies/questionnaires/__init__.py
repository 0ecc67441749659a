"""Questions before and after the trials: their kinds, their settings, their page and answers."""
