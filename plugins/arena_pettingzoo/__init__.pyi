from .outward.aec import aec_env
from .outward.parallel import parallel_env
from .outward.player import load_player

__all__ = ["aec_env", "load_player", "parallel_env"]
