"""Soft actor-critic (Haarnoja et al., 2018), optionally with the critics of DSAC-T."""
