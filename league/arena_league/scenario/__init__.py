"""Scenarios: the TOML files that describe a league, and how they are read and checked."""
