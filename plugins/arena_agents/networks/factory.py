"""Building a network from an agent's settings, with new or stored weights."""

import math
from typing import Any

import numpy as np
import torch

from arena import ArenaError, Spec
from arena_agents.config import NetworkConfig, policy_size
from arena_agents.networks.fused import FusedMLP
from arena_agents.networks.fused_mobile import FusedMobileNet
from arena_agents.networks.mobile import MobileNet
from arena_agents.networks.modules import BODIES, Recurrent, Standardise, mlp
from arena_agents.networks.network import Network, RecurrentNetwork, check_weights

MAX_WEIGHTS = 1 << 28


def build_network(spec: Spec, config: NetworkConfig, start: int | dict[str, Any]) -> Network:
    """Return a network whose outputs are the policy's, the values, and any auxiliary ones.

    `start` is a seed for new weights, or stored weights.
    """
    with torch.device("meta"):  # which allocates nothing
        outline = _module(spec, config).state_dict()
    if (size := sum(each.numel() for each in outline.values())) > MAX_WEIGHTS:
        raise ArenaError(
            f"a network may have {MAX_WEIGHTS:,} weights, not {size:,}. Lower `width` or `depth`."
        )
    if isinstance(start, dict):
        check_weights(outline, start)
    with torch.random.fork_rng(devices=[]):  # new layers draw from the user's global generator
        module = _module(spec, config)
    network: Network
    if isinstance(module, Recurrent):
        network = RecurrentNetwork(module)
    elif isinstance(module, MobileNet):
        network = FusedMobileNet(module)
    else:
        network = FusedMLP(module) if isinstance(module, torch.nn.Sequential) else Network(module)
    network.load(start if isinstance(start, dict) else _initial_weights(network, start))
    return network


def build_mlp(config: NetworkConfig, *, features: int, outputs: int, seed: int) -> Network:
    """Return an MLP of the settings' width and depth, whichever `network` they name."""
    with torch.random.fork_rng(devices=[]):
        network = FusedMLP(mlp(features, config.width, config.depth, outputs))
    network.load(_initial_weights(network, seed))
    return network


def _module(spec: Spec, config: NetworkConfig) -> torch.nn.Module:
    outputs = policy_size(spec) + config.value_count(spec) + config.auxiliary_count(spec)
    memory = config.memory_size
    if config.network == "mobilenet":
        if memory:
            raise ArenaError('a mobilenet cannot be `recurrent`. Use network = "resnet".')
        return MobileNet(spec, config)
    body = BODIES[config.network](spec, config.width, config.depth, memory or outputs)
    if config.scale_inputs and isinstance(body, torch.nn.Sequential):
        body.insert(0, Standardise(spec.features))
    return Recurrent(body, memory, outputs) if memory else body


def _initial_weights(network: Network, seed: int) -> dict[str, Any]:
    """Return He-normal matrices and zero biases, which depend on the seed alone."""
    generator, weights = np.random.default_rng(seed), network.weights()
    if isinstance(network.module, MobileNet):
        return network.module.initial_weights(generator)
    for array in (weights[name] for name, _ in network.module.named_parameters()):
        std = math.sqrt(2 / array[0].size) if array.ndim > 1 else 0
        array[:] = generator.normal(0, std, array.shape)
    *_, last_matrix, _ = weights.values()
    last_matrix *= 0.01  # so that the policy starts near uniform, and the value near zero
    return weights
