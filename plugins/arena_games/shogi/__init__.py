"""Shogi on 9x9, and minishogi on 5x5."""
