"""Learning with opponent Q-learning awareness (Aghajohari et al., 2024), built on PPO.

config.py   the settings
agent.py    the class that the registry offers as `loqa`
learner.py  the opponent's critic, and the shaping term that is added to PPO's advantages
"""
