"""Regularised Nash dynamics, or R-NaD (Perolat et al., 2022)."""
