"""What a league is to do, as data."""
