"""The architectures, as torch modules from [rows, features] to [rows, outputs]."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena import ArenaError, Spec
from arena_agents.config import is_image

HEAD_CHANNELS = 8
SMALL_IMAGE = 36  # cells


def mlp(features: int, width: int, depth: int, outputs: int) -> nn.Sequential:
    """Return an MLP with `depth` hidden ReLU layers."""
    layers: list[nn.Module] = []
    for inputs in [features] + [width] * (depth - 1):
        layers += [nn.Linear(inputs, width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, outputs))


class Standardise(nn.Module):
    """Computes `(features - shift) * scale`. Both are stored with the weights, but not trained."""

    shift: Tensor  # [features]
    scale: Tensor  # [features]

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("shift", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.shift) * self.scale


class Planes(nn.Module):
    """Splits features into one array of planes, as [rows, planes, height, width], and the rest."""

    def __init__(self, spec: Spec, fits: Callable[[np.dtype[Any]], bool], needed: str) -> None:
        super().__init__()
        start, self.channels_last = 0, spec.channels_last
        for part in spec.observed.values():
            if fits(part):
                break
            start += math.prod(part.shape)
        else:
            raise ArenaError(f"{needed}, which '{spec.name}' does not have. Use network = \"mlp\".")
        self.columns = slice(start, start + math.prod(part.shape))
        self.others = spec.features - math.prod(part.shape)
        padding = (1,) * (3 - len(part.shape))
        self.stored = part.shape + padding if self.channels_last else padding + part.shape
        self.shape = (self.stored[2], *self.stored[:2]) if self.channels_last else self.stored

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        planes = features[:, self.columns].reshape(-1, *self.stored)
        planes = planes.permute(0, 3, 1, 2) if self.channels_last else planes
        others = torch.cat([features[:, : self.columns.start], features[:, self.columns.stop :]], 1)
        return planes.contiguous(memory_format=torch.channels_last), others


class ResNet(nn.Module):
    """Residual 3x3 convolutions over the observation's planes. Other features join at the end."""

    def __init__(self, spec: Spec, channels: int, blocks: int, outputs: int) -> None:
        super().__init__()
        needed = "A resnet needs an observation of shape [planes, rows, columns]"
        self.split = split = Planes(spec, lambda part: len(part.shape) == 3, needed)
        self.stem = nn.Conv2d(split.shape[0], channels, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, channels, 3, padding=1),
                nn.ReLU(inplace=True),
                nn.Conv2d(channels, channels, 3, padding=1),
            )
            for _ in range(blocks)
        )
        self.squeeze = nn.Conv2d(channels, HEAD_CHANNELS, 1)
        inputs = HEAD_CHANNELS * math.prod(split.shape[1:]) + split.others
        self.head = mlp(inputs, 4 * channels, 1, outputs)

    def forward(self, features: Tensor) -> Tensor:
        planes, others = self.split(features)
        board = self.stem(planes).relu_()
        for block in self.blocks:
            board = block(board).add_(board).relu_()
        outputs: Tensor = self.head(torch.cat([self.squeeze(board).relu_().flatten(1), others], 1))
        return outputs


class ImageEncoder(nn.Module):
    """Strided convolutions shrink an image until it is small, and an MLP reads what is left."""

    def __init__(self, spec: Spec, width: int, depth: int, outputs: int) -> None:
        super().__init__()
        self.split = split = Planes(spec, is_image, "A cnn needs an image of 24x24 bytes or more")
        layers: list[nn.Module] = [nn.Conv2d(split.shape[0], 16, 8, 4, padding=2), nn.ReLU()]
        channels, sides = 16, [side // 4 for side in split.shape[1:]]
        while math.prod(sides) > SMALL_IMAGE:
            layers += [nn.Conv2d(channels, 32, 3, 2, padding=1), nn.ReLU()]
            channels, sides = 32, [-(-side // 2) for side in sides]
        self.shrink = nn.Sequential(*layers, nn.Flatten())
        self.head = mlp(channels * math.prod(sides) + split.others, width, depth, outputs)

    def forward(self, features: Tensor) -> Tensor:
        image, others = self.split(features)
        outputs: Tensor = self.head(torch.cat([self.shrink(image / 255), others], 1))
        return outputs


class Recurrent(nn.Module):
    """Puts a GRU after a body. The outputs see the body's features and the GRU's state."""

    def __init__(self, body: nn.Module, size: int, outputs: int) -> None:
        super().__init__()
        self.body, self.cell, self.head = body, nn.GRUCell(size, size), nn.Linear(2 * size, outputs)

    def forward(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.body(features).relu()
        state = self.cell(encoded, memory)
        return self.head(torch.cat([encoded, state], 1)), state


# (spec, width, depth, outputs) -> module
BODIES: dict[str, Callable[[Spec, int, int, int], nn.Module]] = {
    "mlp": lambda spec, *sizes: mlp(spec.features, *sizes),
    "resnet": ResNet,
    "cnn": ImageEncoder,
}
