"""Policy-and-value networks: from flat features to a logit for each action, then a value."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena import ArenaError, Array, Spec
from arena_agents.settings import NetworkAgent

HEAD_CHANNELS = 8


class Network(nn.Module):
    """[rows, features] to [rows, actions + 1]. The value is in units of `value_scale`."""

    def __init__(self, spec: Spec, trunk: nn.Module, width: int) -> None:
        super().__init__()
        self.spec, self.trunk = spec, trunk
        self.head = nn.Linear(width, spec.actions.count + 1)
        self.value_scale = float(max(map(abs, spec.score_range)))

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.trunk(features))
        return outputs

    @torch.inference_mode()
    def predict(self, observations: Array) -> tuple[Array, Array]:
        """Logits ([rows, actions]) and values ([rows]) of a batch of observations."""
        outputs = self(torch.from_numpy(self.spec.flatten(observations)).float()).numpy()
        return outputs[:, :-1], outputs[:, -1] * self.value_scale

    def weights(self) -> dict[str, Any]:
        """A copy of the weights, by name."""
        return {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}

    def load(self, weights: dict[str, Any]) -> None:
        """Take over `weights`, which must fit."""
        own = self.state_dict()
        shapes = {name: getattr(array, "shape", None) for name, array in weights.items()}
        if shapes != {name: tuple(tensor.shape) for name, tensor in own.items()}:
            raise ArenaError(
                "The stored weights do not fit the network that the settings describe."
            )
        for name, tensor in own.items():
            tensor.copy_(torch.from_numpy(weights[name]))


class ResidualTrunk(nn.Module):
    """Residual 3x3 convolutions over the observation's planes. Other features join at the end."""

    def __init__(self, spec: Spec, channels: int, blocks: int, width: int) -> None:
        super().__init__()
        self.shape, self.planes = _find_planes(spec)
        self.stem = nn.Conv2d(self.shape[0], channels, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, channels, 3, padding=1),
                nn.ReLU(inplace=True),
                nn.Conv2d(channels, channels, 3, padding=1),
            )
            for _ in range(blocks)
        )
        self.squeeze = nn.Conv2d(channels, HEAD_CHANNELS, 1)
        others = spec.features - math.prod(self.shape)
        self.dense = nn.Linear(HEAD_CHANNELS * math.prod(self.shape[1:]) + others, width)

    def forward(self, features: Tensor) -> Tensor:
        planes = features[:, self.planes].reshape(-1, *self.shape)
        board = self.stem(planes.contiguous(memory_format=torch.channels_last)).relu_()
        for block in self.blocks:
            board = block(board).add_(board).relu_()
        others = features[:, : self.planes.start], features[:, self.planes.stop :]
        hidden: Tensor = self.dense(torch.cat([self.squeeze(board).relu_().flatten(1), *others], 1))
        return hidden.relu_()


def build_network(spec: Spec, settings: NetworkAgent, seed: int) -> Network:
    """A network whose first weights depend on the seed alone."""
    width = settings.width
    with torch.random.fork_rng(devices=[]):  # layers draw from the user's global generator
        if settings.network == "resnet":
            network = Network(
                spec, ResidualTrunk(spec, width, settings.depth, 4 * width), 4 * width
            )
        else:
            layers: list[nn.Module] = []
            for inputs in [spec.features] + [width] * (settings.depth - 1):
                layers += [nn.Linear(inputs, width), nn.ReLU(inplace=True)]
            network = Network(spec, nn.Sequential(*layers), width)

    generator, weights = np.random.default_rng(seed), network.weights()
    for name, array in weights.items():
        # A faint head starts the policy near uniform and the value near zero.
        gain = 0.0 if array.ndim == 1 else 0.01 if name.startswith("head") else math.sqrt(2)
        array[:] = generator.normal(0, gain / math.sqrt(array[0].size), array.shape)
    network.load(weights)
    return network


def _find_planes(spec: Spec) -> tuple[tuple[int, ...], slice]:
    """The shape of the first [planes, rows, columns] array, and its place among the features."""
    start = 0
    for part in spec.observed.values():
        if len(part.shape) == 3:
            return part.shape, slice(start, start + math.prod(part.shape))
        start += math.prod(part.shape)
    raise ArenaError(
        f"A resnet needs an observation of shape [planes, rows, columns], which '{spec.name}' "
        'does not have. Use network = "mlp".'
    )
