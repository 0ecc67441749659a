"""What every task with dialogues shares: streams of thresholds, their error rates and export."""
