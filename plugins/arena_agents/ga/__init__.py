"""Deep GA (Such et al., 2017): a genetic algorithm on a network's weights, with no gradients."""
