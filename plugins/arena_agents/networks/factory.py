"""Building a network from an agent's settings, with new or stored weights."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from arena import ArenaError, Spec
from arena_agents.config import BUILT_IN_NETWORKS, NetworkConfig, policy_size
from arena_agents.networks.attention import EntityAttention
from arena_agents.networks.custom import Custom
from arena_agents.networks.fused import FusedMLP
from arena_agents.networks.fused_mobile import FusedMobileNet
from arena_agents.networks.mobile import MobileNet
from arena_agents.networks.modules import BODIES, Recurrent, Standardise, mlp
from arena_agents.networks.network import Network, RecurrentNetwork, check_weights

MAX_WEIGHTS = 1 << 28

Start = int | dict[str, Any]  # a seed for new weights, or stored weights


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give torch this seed within the block, and leave the user's own stream as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def build_network(spec: Spec, config: NetworkConfig, start: Start) -> Network:
    """Return a network whose outputs are the policy's, the values, and any auxiliary ones."""
    make = partial(_module, spec, config)
    if config.network not in BUILT_IN_NETWORKS:
        return as_network(make, start)
    with torch.device("meta"):  # which allocates nothing
        _check_size(outline := make())
    if isinstance(start, dict):
        check_weights(outline.state_dict(), start)
    with seeded(0):
        module = make()
    network: Network
    if isinstance(module, Recurrent):
        network = RecurrentNetwork(module)
    elif isinstance(module, MobileNet):
        network = FusedMobileNet(module)
    else:
        network = FusedMLP(module) if isinstance(module, nn.Sequential) else Network(module)
    network.load(start if isinstance(start, dict) else _initial_weights(network, start))
    return network


def as_network(make: Callable[[], nn.Module], start: Start) -> Network:
    """Return the network of any module. New weights are those that its own constructor draws."""
    with seeded(0 if isinstance(start, dict) else start):
        _check_size(module := make())
    network = RecurrentNetwork(module) if isinstance(module, Recurrent) else Network(module)
    if isinstance(start, dict):
        network.load(start)
    return network


def build_mlp(config: NetworkConfig, *, features: int, outputs: int, seed: int) -> Network:
    """Return an MLP of the settings' width and depth, whichever `network` they name."""
    with seeded(0):
        network = FusedMLP(mlp(features, config.width, config.depth, outputs))
    network.load(_initial_weights(network, seed))
    return network


def build_body(spec: Spec, config: NetworkConfig, outputs: int) -> nn.Module:
    """Return a module of the settings' kind, from [rows, features] to any number of outputs."""
    if config.network not in BUILT_IN_NETWORKS:
        return Custom(spec, config.network, outputs)
    if config.network == "attention":
        return EntityAttention(spec, config.width, config.depth, outputs)
    if config.network not in BODIES:
        raise ArenaError('a mobilenet cannot be `recurrent`, or a critic. Use network = "resnet".')
    body = BODIES[config.network](spec, config.width, config.depth, outputs)
    if config.scale_inputs and isinstance(body, nn.Sequential):
        body.insert(0, Standardise(spec.features))
    return body


def _module(spec: Spec, config: NetworkConfig) -> nn.Module:
    outputs = policy_size(spec) + config.value_count(spec) + config.auxiliary_count(spec)
    if memory := config.memory_size:
        return Recurrent(build_body(spec, config, memory), memory, outputs)
    if config.network == "mobilenet":
        return MobileNet(spec, config)
    if config.network == "attention":
        return EntityAttention(spec, config.width, config.depth, outputs, points=True)
    return build_body(spec, config, outputs)


def _check_size(module: nn.Module) -> None:
    if (size := sum(each.numel() for each in module.state_dict().values())) > MAX_WEIGHTS:
        raise ArenaError(
            f"a network may have {MAX_WEIGHTS:,} weights, not {size:,}. Lower `width` or `depth`."
        )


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
