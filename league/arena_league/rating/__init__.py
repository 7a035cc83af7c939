"""Ratings, and the games that they rest on."""
