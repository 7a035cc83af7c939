"""Judging players and runs outside a league."""
