"""The architectures, as torch modules from [rows, features] to [rows, outputs]."""

import math

import torch
from torch import Tensor, nn

from arena import ArenaError, Spec

HEAD_CHANNELS = 8


def mlp(features: int, width: int, depth: int, outputs: int) -> nn.Sequential:
    """`depth` hidden layers of rectified units."""
    layers: list[nn.Module] = []
    for inputs in [features] + [width] * (depth - 1):
        layers += [nn.Linear(inputs, width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, outputs))


class ResNet(nn.Module):
    """Residual 3x3 convolutions over the observation's planes. Other features join at the end."""

    def __init__(self, spec: Spec, channels: int, blocks: int, outputs: int) -> None:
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
        self.head = mlp(
            HEAD_CHANNELS * math.prod(self.shape[1:]) + others, 4 * channels, 1, outputs
        )

    def forward(self, features: Tensor) -> Tensor:
        planes = features[:, self.planes].reshape(-1, *self.shape)
        board = self.stem(planes.contiguous(memory_format=torch.channels_last)).relu_()
        for block in self.blocks:
            board = block(board).add_(board).relu_()
        others = features[:, : self.planes.start], features[:, self.planes.stop :]
        outputs: Tensor = self.head(torch.cat([self.squeeze(board).relu_().flatten(1), *others], 1))
        return outputs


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
