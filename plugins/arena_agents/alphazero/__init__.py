"""AlphaZero with Gumbel search (Danihelka et al., 2022)."""
