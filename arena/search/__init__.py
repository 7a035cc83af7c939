"""Tree search and alpha-beta, compiled together with a game's rules."""
