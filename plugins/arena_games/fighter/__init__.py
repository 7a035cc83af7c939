"""A fighting game."""
