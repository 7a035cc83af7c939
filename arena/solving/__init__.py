"""Exact methods for games that are small enough to enumerate.

enumeration     a game's sequence form, found by playing its rules
best_response   realisation plans, and the best response to one
exploitability  NashConv of any policy
cfr             an equilibrium, by CFR+
"""
