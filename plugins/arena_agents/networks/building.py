"""From an agent's settings to a network."""

import math
from typing import Any

import numpy as np
import torch

from arena import Spec
from arena_agents.networks.fused import FusedMLP
from arena_agents.networks.modules import BODIES, mlp
from arena_agents.networks.network import Network
from arena_agents.networks.recurrent import Recurrent, RecurrentNetwork
from arena_agents.settings import NetworkAgent, policy_outputs


def build_network(spec: Spec, settings: NetworkAgent, start: int | dict[str, Any]) -> Network:
    """The policy's outputs, then the values. It starts from a seed, or from stored weights."""
    outputs = policy_outputs(spec) + settings.value_count(spec)
    with torch.random.fork_rng(devices=[]):  # new layers draw from the user's global generator
        body = BODIES[settings.network](
            spec, settings.width, settings.depth, settings.memory or outputs
        )
        network: Network
        if settings.memory:
            network = RecurrentNetwork(Recurrent(body, settings.memory, outputs))
        else:
            network = FusedMLP(body) if isinstance(body, torch.nn.Sequential) else Network(body)
    network.load(start if isinstance(start, dict) else _first_weights(network, start))
    return network


def build_mlp(features: int, settings: NetworkAgent, outputs: int, seed: int) -> Network:
    """A plain network of the settings' size, whatever kind they ask for."""
    with torch.random.fork_rng(devices=[]):
        network = FusedMLP(mlp(features, settings.width, settings.depth, outputs))
    network.load(_first_weights(network, seed))
    return network


def _first_weights(network: Network, seed: int) -> dict[str, Any]:
    generator, weights = np.random.default_rng(seed), network.weights()
    for array in weights.values():
        spread = math.sqrt(2 / array[0].size) if array.ndim > 1 else 0
        array[:] = generator.normal(0, spread, array.shape)
    *_, last_matrix, _ = weights.values()
    last_matrix *= 0.01  # so that the policy starts near uniform, and the value near zero
    return weights
