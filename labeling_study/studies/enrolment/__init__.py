"""How people arrive: recruiters' links, consent, and assignment to balanced conditions."""
