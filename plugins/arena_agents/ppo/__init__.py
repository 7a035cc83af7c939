"""Proximal policy optimisation (Schulman et al., 2017) with action masks.

Read the files in this order:

    config.py       the settings
    agent.py        the class that the registry offers as `ppo`
    learner.py      the training loop: collect a rollout, estimate advantages, and update
    loss.py         the clipped loss and its gradient
    extra_loss.py   an optional second loss, which is written in torch
    auxiliary.py    two such losses: Lucy-SKG's and MAPO-LSO's
    critic.py       an optional second network for values
    exploration.py  optional random actions, each held for a while
"""
