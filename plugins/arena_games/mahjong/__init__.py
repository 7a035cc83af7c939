"""Three-player riichi mahjong, one round at a time, as in Meowjong (Zhao and Holden, 2022)."""
