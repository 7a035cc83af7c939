"""Importing other libraries' environments as Arena games.

game         builds the game and its spec
environment  a batch of its games
workers      the processes that step a slow environment
shard        the games of a batch that one process steps
source       finds an environment by name, and opens instances of it
adapters     one instance, driven through PettingZoo's or OpenSpiel's interface
buffers      the batch's arrays, which adapters write to
spaces       Gymnasium's spaces as Arena's observations, actions and seats
"""
