"""What games, players, learners and matchmakers agree on. Data and interfaces only."""
