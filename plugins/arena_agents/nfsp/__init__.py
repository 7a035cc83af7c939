"""Neural fictitious self-play, or NFSP (Heinrich and Silver, 2016)."""
