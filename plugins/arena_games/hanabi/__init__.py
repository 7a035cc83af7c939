"""Hanabi, in which each player sees every hand but their own (Bard et al., 2020)."""
