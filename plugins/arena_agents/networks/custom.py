"""The user's own network, `Net(spec, outputs)`, which is registered or named as `FILE.py:CLASS`."""

import math

import torch
from torch import Tensor, nn

from arena import ArenaError, Spec, explain, find_registered


def in_own_shapes(spec: Spec, features: Tensor) -> Tensor | dict[str, Tensor]:
    """Return features [rows, features] as a batch of observations: a dict, if they are named."""
    parts, start = {}, 0
    for name, part in spec.observed.items():
        end = start + math.prod(part.shape)
        parts[name], start = features[:, start:end].reshape(-1, *part.shape).contiguous(), end
    return parts if spec.observation.names else parts["observation"]


class Custom(nn.Module):
    """Maps [rows, features] to [rows, outputs] through the user's module, which is `net`."""

    def __init__(self, spec: Spec, name: str, outputs: int) -> None:
        """Make the module, and try it on a batch, which also gives any lazy layers their sizes."""
        super().__init__()
        self._spec, factory = spec, find_registered("network", name)
        try:
            self.net = factory(spec, outputs)
            if not isinstance(self.net, nn.Module):
                raise ArenaError(f"it gave a {type(self.net).__name__}, not a torch.nn.Module.")
            with torch.no_grad():
                found = self.float().eval()(torch.zeros(3, spec.features))
        except Exception as error:
            raise ArenaError(
                f"The network '{name}' failed. It is made as Net(spec, outputs), and is given a "
                f"batch of float observations in their own shapes: {explain(error)}"
            ) from error
        if (shape := getattr(found, "shape", None)) != (3, outputs):
            given = type(found).__name__ if shape is None else list(shape)
            raise ArenaError(
                f"The network '{name}' must give a tensor [batch, outputs], which is "
                f"{[3, outputs]} for a batch of 3 here, and not a {given}."
            )
        if not any(each.requires_grad for each in self.parameters()):
            raise ArenaError(f"The network '{name}' has no parameters to train.")
        # Stored weights must be finite. Such a buffer is a constant, like an attention mask.
        for layer in self.modules():
            for key, buffer in list(layer.named_buffers(recurse=False)):
                if not buffer.isfinite().all():
                    layer.register_buffer(key, buffer, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.net(in_own_shapes(self._spec, features))
        return outputs
