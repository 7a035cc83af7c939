from .exporting.environments import aec_env, parallel_env
from .exporting.player import load_player

__all__ = ["aec_env", "load_player", "parallel_env"]
