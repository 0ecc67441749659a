"""What every study shares: participants, assignment, the page sequence, events and export."""
