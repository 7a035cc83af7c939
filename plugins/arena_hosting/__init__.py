"""Hosting games that are Python objects, which step one at a time. It has no public names.

The plugins for plain classes and for PettingZoo share it.

shards       the arrays of a batch, and the games of it that one process steps
environment  a `Host`, which says how to make shards, and a batch of its games
workers      the processes that step a slow game's shards
mirror       a compiled game whose rules play on copies of the objects, for searches
options      options as a command line gives them
"""

__all__: list[str] = []
