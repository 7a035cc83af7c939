"""Players from elsewhere: a function of one position, a torch module, or an ONNX model."""

import inspect
import sys
from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from arena import (
    Agent,
    AnyGame,
    ArenaError,
    Array,
    Continuous,
    Decision,
    Discrete,
    Learner,
    Policy,
    Request,
    Spec,
    child_keys,
    sample,
)

MAX_MODEL_BYTES = 1 << 31  # ONNX's own limit
ONNX_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}

Temperature: TypeAlias = Annotated[float, Field(ge=0)] | None


def factory_of(player: Any) -> Callable[..., Policy]:
    """Return the factory of the policy that a function, a module or a policy's class stands for."""
    torch = sys.modules.get("torch")  # a module's author has imported it
    if isinstance(player, type):
        if issubclass(player, Policy):
            return player
        raise ArenaError(
            f"'{player.__name__}' is a class. A player is a function(observation, mask), or a "
            "torch module that has been made and has its weights."
        )
    if torch and isinstance(player, torch.nn.Module):

        def from_module(game: AnyGame, *, temperature: Temperature = None) -> Policy:
            return ModulePlayer(game.spec, player, temperature)

        return from_module
    try:
        inspect.signature(player).bind("observation", "mask")
    except TypeError as error:
        name = getattr(player, "__name__", type(player).__name__)
        raise ArenaError(f"The player '{name}' must take (observation, mask): {error}.") from error
    return lambda game: FunctionPlayer(game.spec, player)


def _named(spec: Spec, observations: Array) -> dict[str, Array]:
    """Return a batch's arrays by name. A lone one is called `observation`."""
    return {n: observations[n] if spec.observation.names else observations for n in spec.observed}


class FunctionPlayer(Policy):
    """Calls `function(observation, mask)` for each position.

    It returns an action or, where an action is one integer, a weight for each, which is sampled.
    """

    def __init__(self, spec: Spec, function: Callable[[Any, Array], Any]) -> None:
        self._spec, self._function = spec, function

    def act(self, request: Request) -> Decision:
        spec, arrays = self._spec, _named(self._spec, request.observation)
        actions = np.zeros(len(request.mask), spec.actions.dtype)
        for row, mask in enumerate(request.mask):
            parts = {name: array[row].copy() for name, array in arrays.items()}
            seen = parts if spec.observation.names else parts["observation"]
            answer = self._function(seen, mask.copy())
            actions[row] = self._action_in(answer, mask, request.key[row : row + 1])
        return Decision(action=actions)

    def _action_in(self, answer: Any, mask: Array, key: Array) -> Any:
        kind, numbers = self._spec.actions, np.asarray(answer)
        whole, numeric = numbers.dtype.kind in "iu", numbers.dtype.kind in "iufb"
        if isinstance(kind, Discrete) and numeric and numbers.shape == mask.shape:
            weights = np.where(mask, numbers, 0).astype(np.float64)
            if not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
                raise ArenaError("its weights must be 0 or more, and above 0 for a legal action.")
            return sample(np.log(weights + 1e-300)[None], weights[None] > 0, key).action[0]
        fits = numbers.size == np.prod(kind.dtype.shape)
        if not (fits and (whole or (numeric and isinstance(kind, Continuous)))):
            raise ArenaError(f"it must return an action of {kind}, not {answer!r:.80}.")
        return numbers.reshape(kind.dtype.shape)


class _NetworkPlayer(Policy):
    """Chooses by a network's logits, as a trained player does: it mixes only where it must."""

    def __init__(self, spec: Spec, temperature: float | None) -> None:
        mixes = spec.teams > 1 and (spec.hidden_information or spec.simultaneous)
        self._spec, self._temperature = spec, float(mixes) if temperature is None else temperature
        self.deterministic = not self._temperature or isinstance(spec.actions, Continuous)

    def _decide(
        self, request: Request, outputs: Array, value: Array | None, memory: Array | None = None
    ) -> Decision:
        """Play by `outputs` [rows, actions]: logits, or the numbers of a continuous action."""
        kind, temperature = self._spec.actions, self._temperature
        if outputs.shape != request.mask.shape:
            raise ArenaError(
                f"its output must have the shape {request.mask.shape}, a row for each position and "
                f"a number for each action, not {outputs.shape}."
            )
        if np.isnan(outputs).any():
            raise ArenaError("its output holds NaN.")
        outputs = outputs.clip(-1e30, 1e30).astype(np.float32)
        value = None if value is None else value.reshape(len(outputs)).astype(np.float32)
        if isinstance(kind, Continuous):
            return Decision(action=outputs.astype(np.float64), value=value, memory=memory)
        actions, probs = [], []
        for start, end in pairwise(kind.bounds):
            keys = request.key if isinstance(kind, Discrete) else child_keys(request.key, start)
            action, part = sample(
                outputs[:, start:end], request.mask[:, start:end], keys, temperature or 1
            )
            actions.append(action if temperature else part.argmax(axis=1))
            probs.append(part)
        return Decision(
            action=np.stack(actions, 1).reshape(-1, *kind.dtype.shape),
            probabilities=np.hstack(probs),
            value=value,
            memory=memory,
        )


class ModulePlayer(_NetworkPlayer):
    """Runs a torch module on a batch of float observations, and on the mask if it takes that too.

    It gives logits, of which any after the actions' are ignored, or a pair of logits and values.
    """

    def __init__(self, spec: Spec, module: Any, temperature: float | None) -> None:
        super().__init__(spec, temperature)
        given = list(inspect.signature(module.forward).parameters.values())[1:]
        self._takes_mask = any(p.name == "mask" or p.default is p.empty for p in given[:1])
        self._module = module

    def act(self, request: Request) -> Decision:
        import torch  # slow to import

        spec, module = self._spec, self._module
        like = next(module.parameters(), torch.zeros(0))
        arrays = _named(spec, request.observation)
        seen = {
            name: torch.from_numpy(np.array(a, np.float32)).to(like) for name, a in arrays.items()
        }
        masks = [torch.tensor(request.mask, device=like.device)] * self._takes_mask
        modes = {part: part.training for part in module.modules()}
        try:
            with torch.no_grad():
                outputs = module.eval()(
                    seen if spec.observation.names else seen["observation"], *masks
                )
        finally:
            for part, training in modes.items():
                part.training = training
        logits, *rest = (
            each.float().cpu().numpy()
            for each in (outputs if isinstance(outputs, tuple | list) else [outputs])
        )
        logits = logits[:, : spec.actions.count] if logits.ndim == 2 else logits
        return self._decide(request, logits, rest[0] if rest else None)


class OnnxPlayer(_NetworkPlayer):
    """Runs an ONNX model, whose inputs and outputs are named as in Arena's own export.

    A model with one other input gets the observation there, in that input's type and shape. Unless
    its first output is named as probabilities are, that holds logits.
    """

    def __init__(self, spec: Spec, model: bytes, temperature: float | None) -> None:
        self._session = session = _open_model(model)
        said = session.get_modelmeta().custom_metadata_map
        learnt = said.get("game", spec.name), said.get("game_version", str(spec.version))
        if "game_version" in said and learnt != (spec.name, str(spec.version)):
            raise ArenaError(
                f"This ONNX model was trained on '{learnt[0]}', version {learnt[1]}, and not on "
                f"'{spec.name}', version {spec.version}."
            )
        greedy = temperature is None and said.get("temperature") == "0"
        super().__init__(spec, 0 if greedy else temperature)
        self._inputs = {each.name: each for each in session.get_inputs()}
        self._outputs = [each.name for each in session.get_outputs()]
        self._seen = [
            name for name in self._inputs if name not in ("mask", "action_mask", "memory")
        ]
        self._check_inputs()
        self.memory_size = self._inputs["memory"].shape[1] if "memory" in self._inputs else 0
        self._one_at_a_time = any(each.shape[:1] == [1] for each in self._inputs.values())

    def _check_inputs(self) -> None:
        spec = self._spec
        sizes = {name: int(np.prod(part.shape)) for name, part in spec.observed.items()}
        if sizes.keys() != set(self._seen) and len(self._seen) == 1:
            sizes = {self._seen[0]: spec.features}
        sizes |= dict.fromkeys(self._inputs.keys() & {"mask", "action_mask"}, spec.actions.count)
        for name, each in self._inputs.items():
            known = all(isinstance(size, int) for size in each.shape[1:])
            if name != "memory" and (
                name not in sizes or (known and np.prod(each.shape[1:]) != sizes[name])
            ):
                shapes = {key: list(part.shape) for key, part in spec.observed.items()}
                raise ArenaError(
                    f"This ONNX model's input '{name}', of shape {each.shape}, does not fit "
                    f"'{spec.name}', which observes {shapes} and has {spec.actions.count} actions."
                )

    def act(self, request: Request) -> Decision:
        arrays = _named(self._spec, request.observation)
        if arrays.keys() != set(self._seen):
            whole = self._spec.flatten(request.observation) if len(arrays) > 1 else None
            arrays = dict.fromkeys(
                self._seen, next(iter(arrays.values())) if whole is None else whole
            )
        arrays |= {"mask": request.mask, "action_mask": request.mask, "memory": request.memory}
        feed = {name: _as_input(arrays[name], each) for name, each in self._inputs.items()}
        rows = len(request.mask)
        step = 1 if self._one_at_a_time else rows
        parts = [
            self._session.run(
                None, {name: each[start : start + step] for name, each in feed.items()}
            )
            for start in range(0, rows, step)
        ]
        found = dict(zip(self._outputs, map(np.concatenate, zip(*parts, strict=True)), strict=True))
        first = found[self._outputs[0]]
        if self._outputs[0].lower().startswith("prob"):
            first = np.log(first.clip(1e-38))
        if first.ndim == 2 and first.shape[1] == self._spec.actions.count + 1:  # and a value
            first = first[:, :-1]
        return self._decide(request, first, found.get("value"), found.get("next_memory"))


def _as_input(array: Array, wanted: Any) -> Array:
    dtype = ONNX_TYPES.get(wanted.type, wanted.type.removeprefix("tensor(").removesuffix(")"))
    known = all(isinstance(size, int) for size in wanted.shape[1:])
    return np.ascontiguousarray(array.reshape(-1, *wanted.shape[1:]) if known else array, dtype)


def _open_model(model: bytes) -> Any:
    if not find_spec("onnxruntime"):
        raise ArenaError("Playing ONNX needs the package onnxruntime. Install the `onnx` extra.")
    import onnxruntime  # an extra

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its idle threads would spin against the kernels'
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise ArenaError(f"This is not a whole ONNX model: {error!s:.300}") from error


class OnnxAgent(Agent):
    """Plays ONNX models, and trains none. A run keeps such an anchor as this agent's snapshot."""

    def learner(self, game: AnyGame, seed: int) -> Learner:
        raise ArenaError("An ONNX model cannot be trained. It can be an anchor's `player`.")

    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        def player(game: AnyGame, *, temperature: Temperature = None) -> Policy:
            return OnnxPlayer(game.spec, weights["model"], temperature)

        vars(player)["stored_as"] = "onnx", weights  # so that a run can copy it in
        return player


def onnx_factory(path: Path) -> Callable[..., Policy]:
    """Return the factory of an ONNX file's player."""
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ArenaError(f"{path} is larger than the limit of {MAX_MODEL_BYTES:,} bytes.")
        return OnnxAgent().player({"model": path.read_bytes()})
    except OSError as error:
        raise ArenaError(f"Cannot read {path}: {error.strerror}.") from error
