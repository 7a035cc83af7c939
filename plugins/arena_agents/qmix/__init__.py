"""QMIX (Rashid et al., 2018) and VDN (Sunehag et al., 2018): Q-learning on a team's one reward."""
