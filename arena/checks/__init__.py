"""The checks behind `arena plugin check` and `arena doctor`.

targets       finds what a folder, a file or a name offers, and checks each thing
games         the checks of a game
rewards       the check of a game's rewards
players       the checks of bots, agents and matchmakers
diagnostics   the tiny games on which agents are checked
traces        random games, recorded step by step
findings      running one check
installation  what `arena doctor` reports
"""
