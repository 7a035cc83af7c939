"""A network's player as rules, which `arena export` compiles to WebAssembly."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena import Array, Continuous, Spec, rule
from arena_agents.config import INITIAL_LOG_STD, LOG_STD_RANGE, NetworkConfig, policy_size
from arena_agents.networks.steps import Program, run_program
from arena_agents.networks.tracing import trace
from arena_agents.outputs import Outputs

Rule = Callable[..., None]

_traced: dict[tuple[Any, ...], Program] = {}  # the newest few, since every level has the same
KEPT = 64


class _Joined(Outputs):
    """Gives one row: the policy's outputs, the values, and any memory."""

    def forward(self, features: Tensor, mask: Tensor, *memory: Tensor) -> Tensor:
        return torch.cat(self.read(features, mask, *memory), 1)


def program_of(spec: Spec, config: NetworkConfig, weights: dict[str, Any]) -> Program:
    """Return the program whose inputs are the features, the mask and any memory."""
    digest = hashlib.sha256(b"".join(each.tobytes() for each in weights.values())).digest()
    if (key := (spec, config, digest)) not in _traced:
        sizes = [
            spec.features,
            spec.actions.count,
            *[config.memory_size] * bool(config.memory_size),
        ]
        _traced[key] = trace(_Joined(spec, config, weights), sizes)
        if len(_traced) > KEPT:
            del _traced[next(iter(_traced))]
    return _traced[key]


def evaluating_rule(spec: Spec, config: NetworkConfig, shares: Array) -> Rule:
    """Return the rule of an `Evaluator`. With one value, `shares` [observer, seats] splits it."""
    count, actions, values = spec.features, spec.actions.count, config.value_count(spec)

    @rule
    def evaluate(
        program: Program, features: Array, seat: int, logits: Array, scores: Array
    ) -> None:
        memory, outputs = program.memory[0], program.outputs
        for index in range(count + actions):
            memory[index] = features[index] if index < count else 1
        run_program(program)
        for action in range(actions):
            logits[action] = memory[outputs[action]]
        for other in range(len(scores)):
            value = memory[outputs[actions + (other - seat) % len(scores) % values]]
            scores[other] = value if values > 1 else value * shares[seat, other]

    return evaluate


def acting_rule(spec: Spec, config: NetworkConfig) -> Rule:
    """Return the rule of a `NetworkPolicy`. Its data are the program and the temperature."""
    count, actions, remembered = spec.features, spec.actions.count, config.memory_size
    first_value = policy_size(spec)
    first_memory, draw = first_value + config.value_count(spec), _drawing_rule(spec, config)

    @rule
    def act(data: tuple[Program, float], turn: Any) -> None:
        program, temperature = data
        memory, outputs, own = program.memory[0], program.outputs, turn.memory[turn.seat[0]]
        for index in range(count):
            memory[index] = turn.features[index]
        for index in range(actions):
            memory[count + index] = turn.mask[index]
        for index in range(remembered):
            memory[count + actions + index] = own[index]
        run_program(program)
        for index in range(remembered):
            own[index] = memory[outputs[first_memory + index]]
        turn.value[0] = memory[outputs[first_value]]
        draw(memory, outputs, temperature, turn)

    return act


def _drawing_rule(spec: Spec, config: NetworkConfig) -> Rule:
    """Return a rule that draws the action that `sample_actions` would, from the same key."""
    count, squashes = spec.actions.count, config.squashes_actions

    @rule
    def draw_numbers(memory: Array, outputs: Array, temperature: float, turn: Any) -> None:
        for part in range(count):
            raw = memory[outputs[count + part]]
            std = math.exp(INITIAL_LOG_STD + LOG_STD_RANGE * math.tanh(raw / LOG_STD_RANGE))
            size, angle = turn.uniforms[1 + part], turn.uniforms[1 + count + part]
            noise = math.sqrt(-2 * math.log(size)) * math.cos(math.tau * angle)
            number = (memory[outputs[part]] + temperature * std * noise) * turn.mask[part]
            turn.action[part] = math.tanh(number) if squashes else number

    if isinstance(spec.actions, Continuous):
        return draw_numbers
    bounds, has_parts = np.array(spec.actions.bounds), bool(spec.actions.dtype.shape)

    @rule
    def draw_choices(memory: Array, outputs: Array, temperature: float, turn: Any) -> None:
        for part in range(len(bounds) - 1):
            start, end = bounds[part], bounds[part + 1]
            chosen, top, total = start, -math.inf, 0.0
            for action in range(start, end):
                if turn.mask[action] and memory[outputs[action]] > top:
                    chosen, top = action, memory[outputs[action]]
            for action in range(start, end):
                if turn.mask[action]:
                    logit = (memory[outputs[action]] - top) / (temperature if temperature else 1.0)
                    turn.probabilities[action] = math.exp(logit)
                    total += turn.probabilities[action]
            left = turn.uniforms[1 + start if has_parts else 0] * total
            for action in range(start, end):
                if temperature and 0 < left <= turn.probabilities[action]:
                    chosen = action
                left -= turn.probabilities[action]
                turn.probabilities[action] /= total
            turn.action[part] = chosen - start

    return draw_choices
