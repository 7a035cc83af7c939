"""Playing with a network: reading its outputs, sampling actions, and making players of weights."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Continuous,
    Decision,
    Default,
    Device,
    Discrete,
    GuidedSearch,
    Policy,
    Request,
    Spec,
    child_keys,
    sample,
)
from arena_agents.config import (
    INITIAL_LOG_STD,
    LOG_STD_RANGE,
    NetworkConfig,
    NonNegative,
    Simulations,
    policy_size,
    return_scale,
)
from arena_agents.networks import Network, RecurrentNetwork, build_network
from arena_agents.outputs import logits_and_value_of_q

HUGE_FEATURE = 1e15  # beyond this, a float32 network overflows whatever its weights
TERM_WEIGHTS = "term_weights"  # beside a network's weights: the shaping that its values include


class Evaluator:
    """Reads a network's outputs as the policy's logits and a value for every seat.

    The value outputs are the observing seat's, then those of the seats after it. If there is only
    one, teammates share it, and in a zero-sum game the other seats split its negative.
    """

    def __init__(self, spec: Spec, config: NetworkConfig, network: Network) -> None:
        self.spec, self.config, self.memory_size = spec, config, config.memory_size
        self._network, self._predicts_scores = network, config.predicts_scores
        worst, best = spec.score_range
        self._middle, self._half_range = (worst + best) / 2, (best - worst) / 2
        self._policy_size, self._value_count = policy_size(spec), config.value_count(spec)

    @cached_property
    def _shares(self) -> Array:
        """Each seat's share [observer, seats] of the observer's value. Only a search needs it."""
        spec = self.spec
        same_team = np.equal.outer(spec.team_of_seat, spec.team_of_seat)
        team_size = same_team.sum(axis=1, keepdims=True)
        opposite = -team_size / np.maximum(len(spec.seats) - team_size, 1) * spec.zero_sum
        return np.where(same_team, 1, opposite).astype(np.float32)

    def __call__(self, observations: Array, seats: Array) -> tuple[Array, Array]:
        """Return logits [rows, actions] and scores [rows, seats], as a search needs them."""
        logits, values, _ = self.predict(observations)
        device = Device.of(seats)
        if self._value_count > 1:
            return logits, _rotated(values, -seats, self._value_count)
        if Device.of(self._shares) is not device:
            self._shares = device.put(Device.of(self._shares).get(self._shares))
        return logits, values * device.take(self._shares, seats)

    def predict(
        self, observations: Array, memory: Array | None = None, mask: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """Return the policy outputs, values [rows, values] in the game's units, and new memory."""
        features = self.spec.flatten(observations)
        if isinstance(self._network, RecurrentNetwork) and memory is not None:
            outputs, memory = self._network.step(features, memory)
        else:
            outputs, memory = self._network.predict(features), None
        logits = outputs[:, : self._policy_size]
        values = outputs[:, self._policy_size :][:, : self._value_count]
        # Finite weights can still overflow. On a GPU the check would stall, so it is skipped.
        if isinstance(values, np.ndarray) and not np.isfinite(values).all():
            raise ArenaError(_why_not_finite(self.spec, features))
        if self.config.action_values:
            logits, values = logits_and_value_of_q(self.config, logits, values, mask)
        if not self.config.learns_values:
            values = 0 * values
        if self._predicts_scores:
            scores = self._middle + self._half_range * Device.of(values).xp.tanh(values)
            return logits, scores, memory
        return logits, values * return_scale(self.spec), memory

    def as_rule(self) -> tuple[Callable[..., None], Any]:
        """Return a rule that does as a call does, for one position, and its program."""
        from arena_agents.exporting import evaluating_rule, program_of  # only exports need it

        program = program_of(self.spec, self.config, self._network.weights())
        return evaluating_rule(self.spec, self.config, self._shares), program

    def as_targets(self, scores: Array, seats: Array) -> Array:
        """Return scores [rows, seats] as targets [rows, values] for the values, after any tanh."""
        values = _rotated(scores, seats, self._value_count)
        if not self._predicts_scores:
            return values / return_scale(self.spec)
        targets: Array = ((values - self._middle) / self._half_range).clip(-1, 1)
        return targets


def _why_not_finite(spec: Spec, features: Array) -> str:
    """Say why a network gave NaN or infinity for these features [rows, features]."""
    if not (finite := np.isfinite(features)).all():
        index = np.argwhere(~finite)[0, 1]
        return (
            f"the game '{spec.name}' gave an observation that is NaN or infinite at index {index}. "
            "Fix the game's `observe`, or the environment."
        )
    if (largest := np.abs(features.astype(float)).max()) > HUGE_FEATURE:
        return (
            f"the game '{spec.name}' gave an observation as large as {largest:.3g}. Scale it down."
        )
    return "its network gave NaN or infinity. Lower its `learning_rate`."


def _rotated(values: Array, starts: Array, count: int) -> Array:
    """Return `count` of each row's values, from that row's start and wrapping round."""
    arange = Device.of(starts).arange
    order = (starts[:, None] + arange(count)) % values.shape[1]
    rotated: Array = values[arange(len(values))[:, None], order]
    return rotated


def masked_softmax(logits: Array, mask: Array) -> Array:
    """Return the probabilities [rows, actions] of NumPy logits, with 0 for illegal actions."""
    legal = np.where(mask, logits, -np.inf)
    weights = np.exp(legal - legal.max(axis=1, keepdims=True))
    probs: Array = weights / weights.sum(axis=1, keepdims=True)
    return probs


class SampledActions(NamedTuple):
    """Actions, with the distribution that they were sampled from."""

    action: Array  # [rows] of `spec.actions.dtype`
    probs: Array  # [rows, policy outputs] float32; for continuous actions, the outputs themselves


def sample_actions(
    spec: Spec, outputs: Array, mask: Array, keys: Array, temperature: float
) -> SampledActions:
    """Sample a discrete, multi-discrete or continuous action from each row of policy outputs.

    Temperature 0 gives the likeliest action, with the probabilities of temperature 1.
    """
    actions = spec.actions
    if isinstance(actions, Discrete):
        return _sample_categorical(outputs, mask, keys, temperature)
    streams = child_keys(keys[:, None], np.arange(2 * actions.count))
    if isinstance(actions, Continuous):
        means, raw_stds = np.split(outputs, 2, axis=1)
        stds = np.exp(INITIAL_LOG_STD + LOG_STD_RANGE * np.tanh(raw_stds / LOG_STD_RANGE))
        size, angle = np.split((streams + 0.5) / 2.0**64, 2, axis=1)
        noise = np.sqrt(-2 * np.log(size)) * np.cos(2 * np.pi * angle)  # the Box-Muller transform
        return SampledActions((means + temperature * stds * noise) * mask, outputs)
    parts = [
        _sample_categorical(
            outputs[:, start:end], mask[:, start:end], streams[:, start].copy(), temperature
        )
        for start, end in zip(actions.bounds, actions.bounds[1:], strict=False)
    ]
    return SampledActions(
        action=np.stack([part.action for part in parts], 1),
        probs=np.hstack([part.probs for part in parts]),
    )


def _sample_categorical(
    logits: Array, mask: Array, keys: Array, temperature: float
) -> SampledActions:
    action, probs = sample(logits, mask, keys, temperature or 1.0)
    return SampledActions(action if temperature else probs.argmax(axis=1), probs)


class NetworkPolicy(Policy):
    """Samples from the network's policy: at `temperature`, except in training games, at 1."""

    tensors = True
    training_temperature = 1.0

    def __init__(self, evaluator: Evaluator, temperature: float = 1.0) -> None:
        self._evaluator, self._temperature = evaluator, temperature
        self.deterministic, self.memory_size = temperature == 0, evaluator.memory_size

    def act(self, request: Request) -> Decision:
        evaluator, spec = self._evaluator, self._evaluator.spec
        temperature = self.training_temperature if request.training else self._temperature
        outputs, values, memory = evaluator.predict(
            request.observation, request.memory, request.mask
        )
        action, probs = sample_actions(spec, outputs, request.mask, request.key, temperature)
        if evaluator.config.squashes_actions and isinstance(spec.actions, Continuous):
            action = np.tanh(action)
        recurrent = {"memory": request.memory, "start": request.start} if self.memory_size else {}
        return Decision(
            action=action,
            memory=memory,
            probabilities=None if isinstance(spec.actions, Continuous) else probs,
            value=values[:, 0],
            # Checkpoints hold this key. Readers find the same array as `extras["probs"]`.
            extras={"odds": probs, **recurrent},
        )

    def as_rule(self) -> tuple[Callable[..., None], Any]:
        from arena_agents.exporting import acting_rule  # only exports need it

        evaluator = self._evaluator
        data = evaluator.as_rule()[1], float(self._temperature)
        return acting_rule(evaluator.spec, evaluator.config), data


def frozen_player(config: NetworkConfig, weights: dict[str, Any]) -> Callable[..., Policy]:
    """Return a factory of policies that play with these weights."""
    usual = Default(config.play_simulations)

    def player(
        game: AnyGame,
        *,
        simulations: Simulations = usual,
        temperature: NonNegative | None = None,
        seconds: float | None = None,
    ) -> Policy:
        """By default it plays its best move, except where being predictable can be exploited."""
        spec = game.spec
        evaluator = Evaluator(spec, config, build_network(spec, config, weights))
        if temperature is None:
            guessing = spec.teams > 1 and (spec.hidden_information or spec.simultaneous)
            temperature = float(guessing and not config.plays_greedily)
        if seconds is not None and not simulations:
            if simulations is not usual:
                raise ArenaError("`seconds` times a search, and `simulations=0` asks for none.")
            simulations = Default(1)
        if simulations and config.memory_size:
            raise ArenaError(
                "A recurrent network cannot search. Leave `simulations` at 0, without `seconds`."
            )
        if simulations:
            options: dict[str, Any] = config.search_options(game) | {
                "tensors": True,
                "seconds": seconds,
            }
            search = GuidedSearch(game, evaluator, simulations, temperature=temperature, **options)
            shaping = weights.get(TERM_WEIGHTS, {})
            search.weigh_terms([shaping.get(term, 0.0) for term in spec.reward_terms])
            return search
        policy = NetworkPolicy(evaluator, temperature)
        if config.plays_greedily:  # its outputs were never trained as probabilities
            policy.training_temperature = temperature
        return policy

    return player
