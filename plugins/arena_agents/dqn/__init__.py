"""Deep Q-learning (Mnih et al., 2015), with double targets and a duelling network."""
