"""Repeated rock, paper, scissors."""
