"""Gumbel AlphaZero (Danihelka et al., 2022, after Silver et al., 2018).

The search itself is `arena.GuidedSearch`. Read the files in this order:

    config.py   the settings
    agent.py    the class that the registry offers as `alphazero`
    learner.py  the training loop, the policy that explores, the value targets and the loss
    buffer.py   the replay buffer
"""
