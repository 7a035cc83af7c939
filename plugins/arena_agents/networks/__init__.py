"""Policy-and-value networks: defined in torch, and run by torch or by fused kernels."""

from arena_agents.networks.building import build_mlp, build_network
from arena_agents.networks.network import Network
from arena_agents.networks.recurrent import RecurrentNetwork

__all__ = ["Network", "RecurrentNetwork", "build_mlp", "build_network"]
