"""A follower helps a leader whose goal it cannot see, after ColorGrid."""
