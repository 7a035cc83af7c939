"""Ratings for games that were played elsewhere, read from PGN files or spreadsheets' tables."""
