"""Finds plugins, and builds what they register from names and options."""
