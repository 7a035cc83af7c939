"""Gumbel AlphaZero (Danihelka et al., 2022, after Silver et al., 2018).

The search itself is `arena.GuidedSearch`. Read the files in this order:

    config.py   the settings
    agent.py    the class that the registry offers as `alphazero`
    learner.py  the training loop, the policy that explores, and the loss
    targets.py  the value targets, which are revised until their game ends
    buffer.py   the replay buffer
"""
