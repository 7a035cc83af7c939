"""Ratings: results of games, the Elo fit to them, and equilibria of the payoff table."""
