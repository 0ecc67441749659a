"""The shape-counting problem (6.2 and C.2): its pictures, and an AI that needs no key."""
