"""The method: rules, prediction sets, the thresholds' updates, and the guarantee."""
