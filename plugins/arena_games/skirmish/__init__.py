"""A fight between two squads, after SMAX (Rutherford et al., 2024)."""
