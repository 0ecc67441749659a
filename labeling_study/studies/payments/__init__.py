"""What participants are owed, and the batches of approvals and bonuses that pay it."""
