"""A battle of two armies on a grid, after MAgent2 (Zheng et al., 2018)."""
