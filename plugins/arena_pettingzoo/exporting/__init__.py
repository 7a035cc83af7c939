"""Exporting Arena's games and players to PettingZoo code."""
