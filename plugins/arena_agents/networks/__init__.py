"""Policy-and-value networks, which are defined in torch and run by torch or by fused kernels.

modules.py  the architectures
network.py  the interface that learners use, for any module
fused.py    the same interface for an MLP, as fast kernels
simd.py     the vector instructions that those kernels use
factory.py  building a network from an agent's settings
"""

from arena_agents.networks.factory import build_mlp, build_network
from arena_agents.networks.network import Network, RecurrentNetwork

__all__ = ["Network", "RecurrentNetwork", "build_mlp", "build_network"]
