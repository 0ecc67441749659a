"""The shape-counting problem (sections 6.2 and C.2): its pictures, and a built-in AI."""
