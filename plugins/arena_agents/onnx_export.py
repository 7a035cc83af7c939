"""Writing a network as an ONNX model, which runs without Arena or torch."""

import io
import warnings
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena import ArenaError, Continuous, Spec
from arena_agents.config import NetworkConfig
from arena_agents.outputs import Outputs

OPSET = 17  # fixed, so that the file does not depend on the release of torch


class ExportedPolicy(Outputs):
    """Maps an observation's arrays, the mask and any memory to probabilities and a value."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        spec, count = self.spec, len(self.spec.observed)
        features = torch.cat([part.flatten(1).float() for part in inputs[:count]], 1)
        policy, values, *memory = self.read(features, *inputs[count:])
        policy, value, mask = policy[:, : spec.actions.count], values[:, 0], inputs[count]
        if isinstance(spec.actions, Continuous):
            return (
                (policy.tanh() if self.config.squashes_actions else policy) * mask,
                value,
                *memory,
            )
        logits = policy.masked_fill(~mask, -1e30)
        choices = [logits[:, start:end].softmax(1) for start, end in pairwise(spec.actions.bounds)]
        return torch.cat(choices, 1), value, *memory


def to_onnx(spec: Spec, config: NetworkConfig, weights: dict[str, Any]) -> bytes:
    """Return the model's bytes. Every input and output has one row for each position."""
    if not find_spec("onnx"):
        raise ArenaError("Writing ONNX needs the package onnx. Install the `onnx` extra.")
    inputs = {name: np.zeros(2, part) for name, part in spec.observed.items()}
    inputs["mask"] = np.ones((2, spec.actions.count), bool)
    outputs = ["action" if isinstance(spec.actions, Continuous) else "probabilities", "value"]
    if config.memory_size:
        inputs["memory"] = np.zeros((2, config.memory_size), np.float32)
        outputs.append("next_memory")
    file: Any = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):  # the newer exporter needs yet more packages
            torch.onnx.export(
                ExportedPolicy(spec, config, weights).eval(),
                tuple(map(torch.from_numpy, inputs.values())),
                file,
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes={name: {0: "rows"} for name in (*inputs, *outputs)},
                opset_version=OPSET,
                dynamo=False,
            )
    except RuntimeError as error:
        raise ArenaError(
            f"The network '{config.network}' has no ONNX form: {error!s:.400}"
        ) from error
    if not config.plays_greedily:
        return bytes(file.getvalue())
    import onnx  # an extra

    onnx.helper.set_model_props(
        model := onnx.load_from_string(file.getvalue()), {"temperature": "0"}
    )
    return bytes(model.SerializeToString())
