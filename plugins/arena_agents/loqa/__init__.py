"""Learning with opponent Q-learning awareness (Aghajohari et al., 2024)."""
