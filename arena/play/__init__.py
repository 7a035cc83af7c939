"""Seats policies at games: for matches, for ratings and for training."""
