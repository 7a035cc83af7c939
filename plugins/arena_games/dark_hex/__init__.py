"""Dark Hex."""
