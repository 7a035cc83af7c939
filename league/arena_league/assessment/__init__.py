"""Assessment of players and runs outside a league: exploit, tournament and compare."""
