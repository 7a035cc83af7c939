"""Arena's games and players for PettingZoo code."""
