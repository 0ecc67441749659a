"""Withdrawal, the erasure of a participant's data, and the destruction of recruiter ids."""
