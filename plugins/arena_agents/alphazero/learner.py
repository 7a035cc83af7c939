"""AlphaZero's training loop: play by search, store the positions, and fit the network to them.

`AlphaZeroLearner` comes first. Then come its parts, in the order in which it uses them: the policy
that plays, and the loss.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from arena import (
    AnyGame,
    Array,
    Context,
    Decision,
    Demonstrations,
    Device,
    GuidedSearch,
    Kernel,
    Policy,
    Request,
    Rollout,
    child_keys,
    sample,
    sample_uniform,
)
from arena_agents.alphazero.buffer import ILLEGAL, UNKNOWN, ReplayBuffer
from arena_agents.alphazero.cache import CachedEvaluator
from arena_agents.alphazero.config import AlphaZeroConfig
from arena_agents.alphazero.targets import OpenGames
from arena_agents.learner import NetworkLearner, mean_metrics
from arena_agents.policies import TERM_WEIGHTS, Evaluator

METRICS = ("policy_loss", "value_loss", "auxiliary_loss")
POLICY_LOSS, VALUE_LOSS, AUXILIARY_LOSS = range(len(METRICS))


class AlphaZeroLearner(NetworkLearner):
    """Trains a network on a replay buffer of its own searches."""

    _config: AlphaZeroConfig
    policy: "ExploringSearch"

    def __init__(self, config: AlphaZeroConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self._evaluator = Evaluator(game.spec, config, self._network)
        values, auxiliary = config.value_count(game.spec), config.auxiliary_count(game.spec)
        self._buffer = ReplayBuffer(game.spec, config.buffer, values, auxiliary=auxiliary > 0)
        self._open_games, self._target_count = OpenGames(game.spec, config), values + auxiliary
        self._weighting = Weighting(
            value_count=values,
            squashed=config.predicts_scores,
            value=float(config.value_weight),
            auxiliary=config.auxiliary_weight / max(auxiliary, 1),
        )
        self._term_weights = dict.fromkeys(game.spec.reward_terms * config.step_rewards, 0.0)
        self.slots, self.rollout = config.num_envs, config.rollout
        self.step_limit = config.max_steps
        self.policy = ExploringSearch(config, game, self._evaluator)

    def _learn(self, context: Context) -> Mapping[str, float]:
        config, generator, metrics = self._config, np.random.default_rng(context.seed), []
        while context.has_budget():
            added = self._store(context.collect(config.rollout))
            # Rounding at random keeps the replay ratio right on average.
            updates = int(added * config.replay_ratio / config.minibatch + generator.random())
            metrics += [self._update(context.progress, generator) for _ in range(updates)]
            self.policy.cache.clear()
        means = mean_metrics(METRICS, metrics)
        if not config.auxiliary_count(self._spec):
            means.pop(METRICS[AUXILIARY_LOSS], None)
        return means

    def _store(self, rollout: Rollout) -> int:
        """Add a rollout's positions to the buffer, revise the targets, and return how many."""
        buffer, device = self._buffer, Device.of(rollout.row)
        rows, first = rollout.row[1:][rollout.row[1:] >= 0], buffer.added
        revisions = self._open_games.add(rollout, first=first, oldest=first - len(buffer))
        if len(rows):
            buffer.add(
                features=self._spec.flatten(device.take(rollout.observation, rows)),
                masks=rollout.mask[rows],
                policies=rollout.extras["policy"][rows],
                values=device.full((len(rows), self._target_count), UNKNOWN, np.float32),
            )
            if "term_weights" in rollout.extras:
                latest = device.get(rollout.extras["term_weights"][-1]).tolist()
                self._term_weights = dict(zip(self._spec.reward_terms, latest, strict=True))
        split = self._weighting.value_count
        auxiliary = device.get(rollout.extras["auxiliary"]) if self._target_count > split else None
        for start, scores, seats, endings in revisions:
            numbers, ended = start + np.arange(len(seats)), endings >= 0
            buffer.revise(numbers, slice(split), self._evaluator.as_targets(scores, seats))
            if auxiliary is not None:
                final = auxiliary[endings[ended], seats[ended]].clip(-1, 1)
                buffer.revise(numbers[ended], slice(split, None), final)
        return len(rows)

    def _update(self, progress: float, generator: np.random.Generator) -> Array:
        """Take one gradient step on a random minibatch, and return metrics [rows, METRICS]."""
        size = self._config.minibatch
        samples = self._buffer.sample(size, generator)
        device = Device.of(samples.features)
        outputs = self._network.forward(samples.features, device.arange(size))
        loss = LossResults(
            grads=device.empty(outputs.shape, np.float32),
            metrics=device.empty((size, len(METRICS)), np.float32),
        )
        targets = Targets(policies=samples.policies, values=samples.values)
        loss_grads(size, outputs, targets, self._weighting, loss)
        self._optimiser_step(loss.grads, progress)
        return loss.metrics[:128]  # a fair sample

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        self.policy.cache.clear()

    def weights(self) -> dict[str, Any]:
        shaping = {TERM_WEIGHTS: self._term_weights} if self._term_weights else {}
        return super().weights() | shaping

    def save(self) -> dict[str, Any]:
        return super().save() | {"buffer": self._buffer.save(), "games": self._open_games.save()}

    def save_for_play(self) -> dict[str, Any]:
        return super().save()

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.policy.cache.clear()
        if "buffer" in saved:
            self._buffer.restore(saved["buffer"])
        self._open_games.restore(saved.get("games", []))
        self._term_weights = saved["weights"].get(TERM_WEIGHTS, {})


# Playing


class ExploringSearch(Policy):
    """Searches every position, but sometimes plays at random, so as to meet unusual positions.

    With `oracle`, the search is a teacher that sees the whole state, and the network is a follower
    that does not (Boney et al., 2021). The follower chooses the moves, so that it is taught in the
    positions that its own play leads to.

    To the search's extras it adds `policy` (the search's improved policy), `seat`, `key`,
    `followed` (whether it played the search's action), and any `term_weights` that it used.
    """

    searches = tensors = True

    def __init__(self, config: AlphaZeroConfig, game: AnyGame, evaluator: Evaluator) -> None:
        self._config, self._actions, self._evaluator = config, game.spec.actions, evaluator
        self.sees_everything = config.oracle
        self.cache = CachedEvaluator(evaluator, config.rollout * (1 + config.simulations))
        self._search = GuidedSearch(
            game,
            self.cache,
            config.simulations,
            value_scale=config.value_scale,
            tensors=True,
            candidates=config.candidates,
            min_spread=config.min_spread,
            oracle=config.oracle,
            auxiliary=config.auxiliary_count(game.spec) > 0,
            **config.search_options(game) | {"lookahead": config.lookahead},
        )

    def act(self, request: Request) -> Decision:
        config = self._config
        weights = request.term_weights if config.step_rewards else None
        if weights is not None:
            self._search.weigh_terms(weights)
        searched = self._search.act(request)
        assert request.simulator is not None
        assert searched.probabilities is not None
        steps, device = request.simulator.steps, Device.of(request.seat)
        opening = 1 - steps / config.opening if config.opening else 0.0 * steps
        epsilon = opening.clip(min=config.exploration)
        noise = child_keys(request.key, 1).view(device.xp.int64) / 2.0**64 + 0.5  # from 0 to 1
        random_action = sample_uniform(self._actions, request.mask, request.key)
        action = searched.action
        if config.oracle:
            logits = self._evaluator(request.observation, request.seat)[0]
            action = sample(logits, request.mask, child_keys(request.key, 2)).action
        action = device.xp.where(noise < epsilon, random_action, action)
        extras = {
            **searched.extras,
            "policy": searched.probabilities,
            "seat": request.seat,
            "followed": action == searched.action,
            "key": request.key.view(device.xp.int64),
        }
        if weights is not None:
            extras["term_weights"] = device.put(np.tile(weights, (len(action), 1)))
        return Decision(action=action, value=searched.value, extras=extras)

    def evaluate(self, request: Request) -> Array:
        return self._search.evaluate(request)


# The loss


class Targets(NamedTuple):
    """What the network should predict for a minibatch."""

    policies: Array  # [batch, actions]: the search's probability, or ILLEGAL
    values: Array  # [batch, values + auxiliary targets]


class Weighting(NamedTuple):
    """How the outputs after the logits enter the loss."""

    value_count: int  # the rest are auxiliary
    squashed: bool  # whether a value is the tanh of its output
    value: float
    auxiliary: float  # of each target


class LossResults(NamedTuple):
    """The float32 arrays that `loss_grads` fills."""

    grads: Array  # like the outputs: the gradient of the minibatch's mean loss
    metrics: Array  # [batch, METRICS]


@Kernel
def loss_grads(
    row: int,
    outputs: Array,  # [batch, outputs]: logits, then values and auxiliary outputs
    targets: Targets,
    weighting: Weighting,
    out: LossResults,
) -> None:
    """Fill `out` for one position, with the gradient of

        loss = cross_entropy(policy target, softmax(legal logits))
               + value_weight * binary_cross_entropy((1 + value target) / 2, (1 + tanh(x)) / 2)

    summed over the value outputs x. At a logit the gradient is its probability less its target.
    Since (1 + tanh(x)) / 2 = sigmoid(2 * x), at x it is `value_weight * (tanh(x) - target)`. The
    metric `value_loss` is not that cross-entropy, but half the squared error.

    Auxiliary targets are treated the same, once known. A value with no tanh has half the squared
    error for its loss too.
    """
    count, per_sample = targets.policies.shape[1], 1 / len(outputs)
    logits, policy, grads, metrics = (
        outputs[row],
        targets.policies[row],
        out.grads[row],
        out.metrics,
    )

    top = np.float32(-math.inf)
    for action in range(count):
        if policy[action] != ILLEGAL:
            top = max(top, logits[action])
    total = np.float32(0)
    for action in range(count):  # for now, `grads` holds the softmax's numerators
        grads[action] = math.exp(logits[action] - top) if policy[action] != ILLEGAL else 0
        total += grads[action]
    metrics[row, POLICY_LOSS], metrics[row, VALUE_LOSS] = math.log(total) + top, 0
    for action in range(count):
        target = max(policy[action], np.float32(0))
        grads[action] = (grads[action] / total - target) * per_sample
        metrics[row, POLICY_LOSS] -= target * logits[action]

    metrics[row, AUXILIARY_LOSS], auxiliary = 0, targets.values.shape[1] - weighting.value_count
    for index in range(targets.values.shape[1]):
        output, target = logits[count + index], targets.values[row, index]
        if index < weighting.value_count:
            error = (math.tanh(output) if weighting.squashed else output) - target
            grads[count + index] = weighting.value * error * per_sample
            metrics[row, VALUE_LOSS] += error**2 / 2
        else:
            error = math.tanh(output) - target if target != UNKNOWN else np.float32(0)
            grads[count + index] = weighting.auxiliary * error * per_sample
            metrics[row, AUXILIARY_LOSS] += error**2 / 2 / auxiliary
