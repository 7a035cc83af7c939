"""The driver's part of a round: whom to train against, whom to freeze, whom to rate."""
