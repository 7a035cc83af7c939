"""Foraging and fighting in a changing crowd, after Neural MMO (Suarez et al., 2019)."""
