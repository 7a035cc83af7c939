"""Looking ahead, compiled together with a game's rules."""
