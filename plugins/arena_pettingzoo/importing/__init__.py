"""Importing other libraries' environments as Arena games.

game         builds the game and its spec
environment  a batch of its games
workers      the processes that step a slow environment
shard        the games of a batch that one process steps
source       finds an environment by name, and opens instances of it
adapters     one instance, driven through PettingZoo's or OpenSpiel's interface
buffers      the batch's arrays, which adapters write to
spaces       an environment's agents as seats
observations one observation dtype for all of them
encodings    each of Gymnasium's observation spaces as arrays
actions      Gymnasium's action spaces and masks as Arena's
outcomes     who won a game
closing      closes instances that are no longer needed
"""
