"""Games small enough to walk in full: exact best responses, and equilibria."""
