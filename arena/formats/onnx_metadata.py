"""What an exported ONNX model says of itself, so that another program can feed and read it."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from arena.formats.snapshot import Snapshot


def with_metadata(model: bytes, snapshot: Snapshot, action_names: Sequence[Any]) -> bytes:
    """Return the model with its game, action names and inputs in `metadata_props`."""
    if not find_spec("onnx"):  # a plugin's agent may write its model without it
        return model
    import onnx  # an extra

    parsed, spec = onnx.load_from_string(model), snapshot.spec()
    inputs = {
        each.name: {
            "dtype": onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type).name,
            "shape": [size.dim_value for size in each.type.tensor_type.shape.dim[1:]],
        }
        for each in parsed.graph.input
    }
    described = {
        "game": spec.name,
        "game_version": str(snapshot.game["version"]),
        "actions": repr(spec.actions),
        "action_names": json.dumps(list(action_names)),
        "inputs": json.dumps(inputs),
        "channels_last": json.dumps(spec.channels_last),
    }
    own = {each.key: each.value for each in parsed.metadata_props}
    onnx.helper.set_model_props(parsed, own | described)
    return bytes(parsed.SerializeToString())
