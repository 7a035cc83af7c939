"""From an agent's settings to a network."""

import math
from typing import Any

import numpy as np
import torch

from arena import ArenaError, Spec
from arena_agents.networks.fused import FusedMLP
from arena_agents.networks.modules import BODIES, mlp
from arena_agents.networks.network import Network, check_weights
from arena_agents.networks.recurrent import Recurrent, RecurrentNetwork
from arena_agents.settings import NetworkAgent, policy_outputs

MAX_WEIGHTS = 1 << 28


def build_network(spec: Spec, settings: NetworkAgent, start: int | dict[str, Any]) -> Network:
    """The policy's outputs, then the values. It starts from a seed, or from stored weights."""
    with torch.device("meta"):  # which allocates nothing
        outline = _module(spec, settings).state_dict()
    if (size := sum(each.numel() for each in outline.values())) > MAX_WEIGHTS:
        raise ArenaError(
            f"a network may have {MAX_WEIGHTS:,} weights, not {size:,}. Lower `width` or `depth`."
        )
    if isinstance(start, dict):
        check_weights(outline, start)
    with torch.random.fork_rng(devices=[]):  # new layers draw from the user's global generator
        module = _module(spec, settings)
    network: Network
    if isinstance(module, Recurrent):
        network = RecurrentNetwork(module)
    else:
        network = FusedMLP(module) if isinstance(module, torch.nn.Sequential) else Network(module)
    network.load(start if isinstance(start, dict) else _first_weights(network, start))
    return network


def build_mlp(features: int, settings: NetworkAgent, outputs: int, seed: int) -> Network:
    """A plain network of the settings' size, whatever kind they ask for."""
    with torch.random.fork_rng(devices=[]):
        network = FusedMLP(mlp(features, settings.width, settings.depth, outputs))
    network.load(_first_weights(network, seed))
    return network


def _module(spec: Spec, settings: NetworkAgent) -> torch.nn.Module:
    outputs, memory = policy_outputs(spec) + settings.value_count(spec), settings.memory_size
    body = BODIES[settings.network](spec, settings.width, settings.depth, memory or outputs)
    return Recurrent(body, memory, outputs) if memory else body


def _first_weights(network: Network, seed: int) -> dict[str, Any]:
    generator, weights = np.random.default_rng(seed), network.weights()
    for array in weights.values():
        spread = math.sqrt(2 / array[0].size) if array.ndim > 1 else 0
        array[:] = generator.normal(0, spread, array.shape)
    *_, last_matrix, _ = weights.values()
    last_matrix *= 0.01  # so that the policy starts near uniform, and the value near zero
    return weights
