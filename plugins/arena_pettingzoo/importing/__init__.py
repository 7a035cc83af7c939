"""Importing other libraries' environments as Arena games.

game         builds the game and its spec
host         hosts it: the games of a batch that one process steps
source       finds an environment by name, and opens instances of it
adapters     one instance, driven through PettingZoo's interface
openspiel    the same through OpenSpiel's, and its clones for searches
writer       how adapters write to a batch's arrays
spaces       an environment's agents as seats
observations one observation dtype for all of them
encodings    each of Gymnasium's observation spaces as arrays
actions      Gymnasium's action spaces and masks as Arena's
outcomes     who won a game
closing      closes instances that are no longer needed
"""
