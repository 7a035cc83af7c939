"""Policy-and-value networks, which are defined in torch and run by torch or by fused kernels.

modules.py       the architectures
mobile.py        one more, for boards
attention.py     and one for lists of entities
custom.py        the user's own
network.py       the interface that learners use, for any module
fused.py         the same interface for an MLP, as fast kernels
fused_mobile.py  and for the network for boards, as a list of steps
programs.py      the kernel that runs such steps
products.py      the matrix products of those kernels
simd.py          the vector instructions that the kernels use
factory.py       building a network from an agent's settings
"""

from arena_agents.networks.factory import as_network, build_body, build_mlp, build_network, seeded
from arena_agents.networks.network import Network, RecurrentNetwork

__all__ = [
    "Network",
    "RecurrentNetwork",
    "as_network",
    "build_body",
    "build_mlp",
    "build_network",
    "seeded",
]
