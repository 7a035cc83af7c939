"""A game's balance, as one player finds it against itself.

`self_play` plays the games, and `report` turns them into figures, with `fields`, `credit` and
`estimates`. `tables` lays the figures out for the terminal and the page.
"""
