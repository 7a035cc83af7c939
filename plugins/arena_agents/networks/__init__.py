"""Policy-and-value networks: defined in torch, and run by torch or by fused kernels."""

from arena_agents.networks.building import build_network
from arena_agents.networks.network import Network

__all__ = ["Network", "build_network"]
