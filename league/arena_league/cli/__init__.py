"""The commands that the league adds to `arena`."""
