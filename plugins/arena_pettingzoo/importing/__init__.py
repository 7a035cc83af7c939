"""Other libraries' environments as Arena games."""
