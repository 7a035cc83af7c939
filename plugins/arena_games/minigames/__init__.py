"""Seven tasks in the spirit of SC2LE's mini-games (Vinyals et al., 2017)."""
