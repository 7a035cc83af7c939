"""AlphaZero's training loop: play by search, store the positions, and fit the network to them.

`AlphaZeroLearner` comes first. Then come its parts, in the order in which it uses them: the policy
that plays, the value targets, and the loss.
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
    Device,
    GuidedSearch,
    Kernel,
    Policy,
    Request,
    Rollout,
    child_keys,
    sample_uniform,
)
from arena_agents.alphazero.buffer import ILLEGAL, ReplayBuffer
from arena_agents.alphazero.config import AlphaZeroConfig
from arena_agents.learner import NetworkLearner, mean_metrics
from arena_agents.policies import Evaluator

METRICS = ("policy_loss", "value_loss")
POLICY_LOSS, VALUE_LOSS = range(len(METRICS))


class AlphaZeroLearner(NetworkLearner):
    """Trains a network on a replay buffer of its own searches."""

    _config: AlphaZeroConfig

    def __init__(self, config: AlphaZeroConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self._evaluator = Evaluator(game.spec, config, self._network)
        self._buffer = ReplayBuffer(
            game.spec, capacity=config.buffer, value_count=config.value_count(game.spec)
        )
        self._discounting = Discounting(config.discount, draw=sum(game.spec.score_range) / 2)
        self.slots, self.rollout = config.num_envs, config.rollout
        self.policy = ExploringSearch(config, game, self._evaluator)

    def train(self, context: Context) -> Mapping[str, float]:
        config, generator, metrics = self._config, np.random.default_rng(context.seed), []
        while context.has_budget():
            added = self._store(context.collect(config.rollout))
            # Rounding at random keeps the replay ratio right on average.
            updates = int(added * config.replay_ratio / config.minibatch + generator.random())
            metrics += [self._update(context.progress, generator) for _ in range(updates)]
        return mean_metrics(METRICS, metrics)

    def _store(self, rollout: Rollout) -> int:
        """Add a rollout's positions and their targets to the buffer, and return how many."""
        rows = rollout.row[1:][rollout.row[1:] >= 0]  # those at time 0 came in the last rollout
        if len(rows):
            scores = value_targets(rollout, self._config.td_lambda, self._discounting)[rows]
            self._buffer.add(
                features=self._spec.flatten(Device.of(rows).take(rollout.observation, rows)),
                masks=rollout.mask[rows],
                policies=rollout.extras["policy"][rows],
                values=self._evaluator.as_targets(scores, rollout.extras["seat"][rows]),
            )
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
        loss_grads(size, outputs, targets, self._config.value_weight, loss)
        self._optimiser_step(loss.grads, progress)
        return loss.metrics[:128]  # a fair sample

    def save(self) -> dict[str, Any]:
        return super().save() | {"buffer": self._buffer.save()}

    def save_for_play(self) -> dict[str, Any]:
        return super().save()

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        if "buffer" in saved:
            self._buffer.restore(saved["buffer"])


# Playing


class ExploringSearch(Policy):
    """Searches every position, but sometimes plays at random, so as to meet unusual positions.

    To the search's extras it adds `policy` (the search's improved policy), `seat`, and `followed`
    (whether it played the search's action).
    """

    searches = tensors = True

    def __init__(self, config: AlphaZeroConfig, game: AnyGame, evaluator: Evaluator) -> None:
        self._config, self._actions = config, game.spec.actions
        self._search = GuidedSearch(
            game, evaluator, config.simulations, value_scale=config.value_scale, tensors=True
        )

    def act(self, request: Request) -> Decision:
        searched, config = self._search.act(request), self._config
        assert request.simulator is not None
        assert searched.probabilities is not None
        steps, device = request.simulator.steps, Device.of(request.seat)
        opening = 1 - steps / config.opening if config.opening else 0.0 * steps
        epsilon = opening.clip(min=config.exploration)
        noise = child_keys(request.key, 1).view(device.xp.int64) / 2.0**64 + 0.5  # from 0 to 1
        random_action = sample_uniform(self._actions, request.mask, request.key)
        action = device.xp.where(noise < epsilon, random_action, searched.action)
        extras = {
            **searched.extras,
            "policy": searched.probabilities,
            "seat": request.seat,
            "followed": action == searched.action,
        }
        return Decision(action=action, value=searched.value, extras=extras)

    def evaluate(self, request: Request) -> Array:
        return self._search.evaluate(request)


# Value targets


class Discounting(NamedTuple):
    """How a score fades towards that of a draw with each step."""

    factor: float = 1.0
    draw: float = 0.0


UNDISCOUNTED = Discounting()


def value_targets(
    rollout: Rollout, td_lambda: float, discounting: Discounting = UNDISCOUNTED
) -> Array:
    """Return [rows, seats]: each search's scores, corrected by how the game went on.

        target(t) = scores(t) + td_lambda * (target(t + 1) - action_scores(t))

    `scores` is the search's value of the position, and `action_scores` that of the move it chose.
    After a game's last move, the next target is the outcome. This is a TD(lambda) return whose
    trace is cut at a random move, as in Watkins's Q(lambda), so exploring does not count against
    the positions before it. At the end of the rollout there is no correction. Each target then
    moves towards a draw by the discount.
    """
    extras, slots, device = rollout.extras, rollout.row.shape[1], Device.of(rollout.row)
    targets = device.copy(extras["scores"])
    next_targets = device.full(rollout.outcomes.shape[1:], np.nan, np.float32)
    games = Trajectories(
        row=rollout.row,
        outcomes=rollout.outcomes,
        action_scores=extras["action_scores"],
        lambdas=device.packed(extras["followed"], np.float32) * td_lambda,
    )
    correct_targets(slots, games, discounting, next_targets, targets)
    return targets


class Trajectories(NamedTuple):
    """What the value targets need to know of a rollout."""

    row: Array  # [time, slots, seats]: the decision there, or -1
    outcomes: Array  # [time, slots, seats]: the scores where a game ended, else NaN
    action_scores: Array  # [rows, seats]
    lambdas: Array  # [rows]: `td_lambda`, or 0 for a random move


@Kernel
def correct_targets(
    slot: int,
    games: Trajectories,
    discounting: Discounting,
    next_targets: Array,  # [slots, seats], work space: NaN until the slot's game has a target
    targets: Array,  # [rows, seats]: the searches' scores, corrected in place
) -> None:
    """Apply the formula of `value_targets` to one slot, backwards in time."""
    seats = games.row.shape[2]
    for time in range(len(games.row) - 1, 0, -1):
        for seat in range(seats):
            outcome = games.outcomes[time, slot, seat]  # `x == x` is false only for NaN
            next_target = latest = outcome if outcome == outcome else next_targets[slot, seat]
            for actor in range(seats):
                row = games.row[time, slot, actor]
                if row >= 0:
                    if next_target == next_target:
                        error = next_target - games.action_scores[row, seat]
                        targets[row, seat] += games.lambdas[row] * error
                    lead = targets[row, seat] - discounting.draw
                    targets[row, seat] -= (1 - discounting.factor) * lead
                    latest = targets[row, seat]
            next_targets[slot, seat] = latest


# The loss


class Targets(NamedTuple):
    """What the network should predict for a minibatch."""

    policies: Array  # [batch, actions]: the search's probability, or ILLEGAL
    values: Array  # [batch, values], from -1 to 1


class LossResults(NamedTuple):
    """The float32 arrays that `loss_grads` fills."""

    grads: Array  # like the outputs: the gradient of the minibatch's mean loss
    metrics: Array  # [batch, METRICS]


@Kernel
def loss_grads(
    row: int,
    outputs: Array,  # [batch, actions + values]: the logits, then the values before their tanh
    targets: Targets,
    value_weight: float,
    out: LossResults,
) -> None:
    """Fill `out` for one position, with the gradient of

        loss = cross_entropy(policy target, softmax(legal logits))
               + value_weight * binary_cross_entropy((1 + value target) / 2, (1 + tanh(x)) / 2)

    summed over the value outputs x. At a logit the gradient is its probability less its target.
    Since (1 + tanh(x)) / 2 = sigmoid(2 * x), at x it is `value_weight * (tanh(x) - target)`. The
    metric `value_loss` is not that cross-entropy, but half the squared error.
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

    for value in range(targets.values.shape[1]):
        error = math.tanh(logits[count + value]) - targets.values[row, value]
        grads[count + value] = value_weight * error * per_sample
        metrics[row, VALUE_LOSS] += error**2 / 2
