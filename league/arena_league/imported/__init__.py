"""Results of games that were played elsewhere."""
