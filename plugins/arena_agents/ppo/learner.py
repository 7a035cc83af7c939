"""PPO's training loop: collect a rollout, estimate advantages, and update on its minibatches.

`PPOLearner` comes first. The functions after it cut minibatches, and serve the settings
`normalise_values`, `joint` and `minimax`. A row is one of the learner's decisions in a rollout.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Context,
    Continuous,
    Demonstrations,
    Device,
    Discrete,
    ForeignGame,
    Rollout,
    Spec,
    estimate_advantages,
)
from arena_agents.config import return_scale, scheduled
from arena_agents.learner import NetworkLearner, explained_variance, mean_metrics
from arena_agents.networks import RecurrentNetwork, build_network
from arena_agents.policies import Evaluator, NetworkPolicy
from arena_agents.ppo.config import PPOConfig
from arena_agents.ppo.critic import CentralCriticPolicy
from arena_agents.ppo.exploration import Exploring, ExploringParts, cut_at_exploration
from arena_agents.ppo.extra_loss import ExtraLoss, decisions_of
from arena_agents.ppo.loss import (
    MAX_LOG_RATIO,
    METRICS,
    Experience,
    LossResults,
    LossWeights,
    Minibatch,
    categorical_loss_grads,
    gaussian_loss_grads,
)

MIN_SPREAD = 1e-4  # of the returns, in the network's unit
SHUFFLE_BLOCK = 16  # rows that stay together when they are shuffled


class PPOLearner(NetworkLearner):
    """Trains a network by PPO, on each rollout once."""

    _config: PPOConfig

    def __init__(self, config: PPOConfig, game: AnyGame, seed: int) -> None:
        spec = game.spec
        if (config.magnet or config.barrier) and isinstance(spec.actions, Continuous):
            raise ArenaError("A `magnet` or a `barrier` needs discrete actions.")
        if isinstance(game, ForeignGame) and (config.action_repeat > 1 or config.stagger):
            raise ArenaError("`action_repeat` and `stagger` need a compiled game.")
        super().__init__(config, game, seed)
        self.slots, self.rollout = config.num_envs, config.rollout
        self.action_repeat, self.stagger = config.action_repeat, config.stagger
        self._rollout_count = 0
        self._magnet = build_network(spec, config, self.weights()) if config.magnet else None
        self._extra = ExtraLoss(spec, config, self._network, seed) if config.loss else None
        self._network.keeps_trace = bool(config.loss)
        evaluator, central = Evaluator(spec, config, self._network), config.critic == "central"
        self._central = CentralCriticPolicy(evaluator, game, seed) if central else None
        self.policy = self._central or NetworkPolicy(evaluator)
        if config.explores:
            self.policy = (
                Exploring(self.policy, config.exploration)
                if isinstance(spec.actions, Discrete)
                else ExploringParts(self.policy, config.exploration, spec.actions)
            )

    def _learn(self, context: Context) -> Mapping[str, float]:
        generator, metrics, self._explained = np.random.default_rng(context.seed), [], list[float]()
        while context.has_budget():
            rollout = context.collect(self._config.rollout)
            metrics += self._update(rollout, context.progress, generator)
        means = mean_metrics(METRICS, metrics) | (self._extra.take_metrics() if self._extra else {})
        return means | ({"explained_variance": fmean(self._explained)} if self._explained else {})

    def _update(
        self, rollout: Rollout, progress: float, generator: np.random.Generator
    ) -> list[Array]:
        """Train on one rollout, and return a [batch, METRICS] array for each epoch."""
        config, scale = self._config, return_scale(self._spec)

        # Estimate the advantages, and scale them.
        rows, advantages, returns = self._estimate_advantages(rollout, progress, generator)
        if not len(rows):
            return []
        device, sample = Device.of(rows), rows[:: 1 + len(rows) // 4096]
        self._explained.append(explained_variance(advantages[sample], returns[sample]))
        spread = 1.0
        if config.normalise_values:
            spread = value_unit(advantages[sample] / scale, returns[sample] / scale)
        units = self._network.units(spread) if config.scales_value_head else None
        joint = joint_actions(rollout, rows, self._spec) if config.joint else None
        if joint is not None:
            share_advantages(advantages, joint)
        if config.normalise_advantages:
            used = advantages[rows]
            advantages = (advantages - used.mean()) / (device.xp.std(used, correction=0) + 1e-6)
        else:
            advantages /= scale

        # Gather what the loss needs.
        features = self._spec.flatten(rollout.observation)
        experience = Experience(
            masks=rollout.mask,
            old_probs=rollout.extras["probs"],
            actions=rollout.action.reshape(len(features), -1),
            advantages=advantages,
            returns=returns / scale,
        )
        weights = LossWeights(
            clip=config.clip,
            entropy=scheduled(config.entropy, progress),
            kl=config.kl,
            barrier=scheduled(config.barrier, progress),
            value=config.value_weight / spread**2,
        )
        decisions = self._extra and decisions_of(self._spec, rollout, advantages, returns / scale)

        # Take a gradient step on each minibatch.
        metrics = []
        for _ in range(config.epochs):
            passes = self._forward_passes(rollout, features, rows, joint, generator)
            for batch_rows, outputs, batch_joint in passes:
                ones = device.full(len(batch_rows), 1, np.float32)
                batch = Minibatch(rows=batch_rows, outputs=outputs, teammate_ratios=ones)
                loss = self._loss(batch, experience, weights, features)
                if batch_joint is not None:  # that call served only to find each row's own ratio
                    others = teammate_ratios(loss.ratios, batch_joint)
                    batch = batch._replace(teammate_ratios=others)
                    loss = self._loss(batch, experience, weights, features)
                gradient = self._network.backward(loss.grads)
                if self._extra and decisions:
                    gradient *= config.ppo_weight
                    gradient += self._extra.gradient(decisions, batch_rows, progress)
                self._optimiser.step(gradient, scheduled(config.learning_rate, progress), units)
                if self._central:
                    states, critic = rollout.extras["global_state"], self._central.critic
                    critic.update(states, batch_rows, returns, progress, spread=spread)
            metrics.append(loss.metrics)  # the last minibatch is a fair sample

        self._rollout_count += 1
        if self._rollout_count % config.magnet_every == 0:
            self._refresh_magnet()
        return metrics

    def _estimate_advantages(
        self, rollout: Rollout, progress: float, generator: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Return the rows to train on, and every row's advantage and return.

        This is generalised advantage estimation (Schulman et al., 2016). LOQA extends it.
        """
        config = self._config
        if config.minimax:
            add_minimax_reward(rollout, self._spec, weight=config.minimax * config.discount)
        if not config.explores:
            return estimate_advantages(rollout, config.discount, config.gae_lambda)
        found = estimate_advantages(cut_at_exploration(rollout), config.discount, config.gae_lambda)
        return found._replace(rows=found.rows[~rollout.extras["explored"][found.rows]])

    def _forward_passes(
        self,
        rollout: Rollout,
        features: Array,
        rows: Array,
        joint: Array | None,
        generator: np.random.Generator,
    ) -> Iterator[tuple[Array, Array, Array | None]]:
        """Yield each minibatch's rows, the network's outputs, and its joint actions `within` it."""
        count, network = max(1, round(len(rows) / self._config.minibatch)), self._network
        if isinstance(network, RecurrentNetwork):
            memories, starts = rollout.extras["memory"], rollout.extras["start"]
            together = len(self._spec.seats) if joint is not None else 1
            for sequences in sequence_minibatches(rollout, rows, count, generator, together):
                outputs = network.unroll(features, sequences, memories, starts)
                batch_rows = sequences[sequences >= 0]
                yield batch_rows, outputs, joint if joint is None else within(joint, batch_rows)
        elif joint is not None:
            for chosen in minibatches(Device.of(rows).arange(len(joint)), count, generator):
                batch_joint = joint[chosen]
                batch_rows = batch_joint[batch_joint >= 0]
                yield (
                    batch_rows,
                    network.forward(features, batch_rows),
                    within(batch_joint, batch_rows),
                )
        else:
            for batch_rows in minibatches(rows, count, generator):
                yield batch_rows, network.forward(features, batch_rows), None

    def _loss(
        self, batch: Minibatch, experience: Experience, weights: LossWeights, features: Array
    ) -> LossResults:
        """Return the loss's gradient at a minibatch's outputs, with its metrics and ratios."""
        actions, device, size = self._spec.actions, Device.of(batch.rows), len(batch.rows)
        out = LossResults(
            grads=device.empty(batch.outputs.shape, np.float32),
            metrics=device.empty((size, len(METRICS)), np.float32),
            ratios=device.empty(size, np.float32),
        )
        if isinstance(actions, Continuous):
            gaussian_loss_grads(size, batch, experience, weights, out)
            return out
        bounds = device.put(np.array(actions.bounds))
        magnet_logits = device.zeros(batch.outputs.shape, np.float32)  # zeros are a uniform magnet
        if self._magnet:
            magnet_logits += self._config.magnet * self._magnet.predict(features[batch.rows])
        categorical_loss_grads(size, batch, experience, weights, bounds, magnet_logits, out)
        return out

    def _refresh_magnet(self) -> None:
        """Make the magnet, if there is one, a copy of the current policy."""
        if self._magnet:
            self._magnet.follow(self._network)

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        self._refresh_magnet()

    def save(self) -> dict[str, Any]:
        return (
            super().save()
            | {
                "rollouts": self._rollout_count,
                "magnet": self._magnet and self._magnet.weights(),
                "critic": self._central and self._central.critic.save(),
            }
            | ({"extra_loss": self._extra.save()} if self._extra else {})
        )

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._rollout_count = saved["rollouts"]
        if self._magnet:
            self._magnet.load(saved["magnet"])
        if self._central:
            self._central.restore(saved["critic"])
        if self._extra:
            self._extra.restore(saved["extra_loss"])


def value_unit(errors: Array, returns: Array) -> float:
    """Return the returns' spread, in units of which PopArt (van Hasselt et al., 2016) learns.

    The optimiser changes the unit, so the network's outputs need no rescaling. The unit is never
    below the values' errors, or returns that hardly vary would make the steps too small to learn.
    """
    spreads = (float((each**2).mean()) ** 0.5 for each in (returns - returns.mean(), errors))
    return max(*spreads, MIN_SPREAD)


# Minibatches


def minibatches(rows: Array, count: int, generator: np.random.Generator) -> list[Array]:
    """Shuffle the rows, and split them into `count` minibatches.

    They move in short blocks, which are faster to read. Neighbours are from different games anyway.
    """
    device, whole = Device.of(rows), len(rows) - len(rows) % SHUFFLE_BLOCK
    order = device.put(generator.permutation(whole // SHUFFLE_BLOCK))
    blocks = rows[:whole].reshape(-1, SHUFFLE_BLOCK)[order]
    return _split(device.concatenate([blocks.ravel(), rows[whole:]]), count)


def sequence_minibatches(
    rollout: Rollout, rows: Array, count: int, generator: np.random.Generator, together: int = 1
) -> list[Array]:
    """Return `count` minibatches of whole sequences, for a recurrent network.

    Each is [turns, sequences]. A column holds one seat's rows in the order of play, and then -1.
    Each run of `together` seats stays in one minibatch.
    """
    device = Device.of(rows)
    timeline = device.get(_timeline_of(rollout, rows)).reshape(len(rollout.row), -1)
    gaps_last = np.argsort(timeline < 0, axis=0, kind="stable")
    sequences = np.take_along_axis(timeline, gaps_last, axis=0)
    groups = np.arange(sequences.shape[1]).reshape(-1, together)
    used = groups[generator.permutation(np.flatnonzero((sequences[0, groups] >= 0).any(axis=1)))]
    batches = [sequences[:, own[sequences[0, own] >= 0]] for own in _split(used, count)]
    return [device.put(batch[(batch >= 0).any(axis=1)]) for batch in batches]


def _timeline_of(rollout: Rollout, rows: Array) -> Array:
    """Return `rollout.row` [time, slots, seats], with -1 for all rows but these."""
    device = Device.of(rows)
    kept = device.full(len(rollout.action) + 1, -1, np.int64)  # the last stands for no row
    kept[rows] = rows
    return kept[rollout.row]


def _split(array: Array, count: int) -> list[Array]:
    ends = [len(array) * part // count for part in range(count + 1)]
    return [array[start:end] for start, end in pairwise(ends) if end > start]


# TiZero's joint objective (Lin et al., 2023)


def joint_actions(rollout: Rollout, rows: Array, spec: Spec) -> Array:
    """Return [joint actions, largest team]: the rows that teammates played at once, or -1."""
    device, timeline = Device.of(rows), _timeline_of(rollout, rows).reshape(-1, len(spec.seats))
    teams = [np.flatnonzero(np.equal(spec.team_of_seat, team)) for team in range(spec.teams)]
    joint = device.full((len(timeline), spec.teams, max(map(len, teams))), -1, np.int64)
    for team, seats in enumerate(teams):
        joint[:, team, : len(seats)] = timeline[:, device.put(seats)]
    joint = joint.reshape(-1, joint.shape[2])
    return device.take(joint, device.where_true((joint >= 0).sum(axis=1)))


def share_advantages(advantages: Array, joint: Array) -> None:
    """Give each row of a joint action the mean of their advantages, in place."""
    acted = joint >= 0
    means = (advantages[joint] * acted).sum(axis=1) / acted.sum(axis=1)
    shared = Device.of(joint).packed(means[:, None] * acted, np.float32)
    advantages[joint[acted]] = shared[acted]


def within(joint: Array, rows: Array) -> Array:
    """Return the joint actions that these rows make up, with each row's place among them."""
    device = Device.of(joint)
    places = device.full(max(int(joint.max()), int(rows.max())) + 2, -1, np.int64)  # the last: none
    places[rows] = device.arange(len(rows))
    placed = places[joint]
    return device.take(placed, device.where_true((placed >= 0).sum(axis=1)))


def teammate_ratios(ratios: Array, joint: Array) -> Array:
    """Return, for each of a minibatch's `ratios`, the product of its teammates'."""
    device, acted = Device.of(joint), joint >= 0
    log_ratios = device.xp.log(ratios + 1e-30)[joint] * acted
    others = log_ratios.sum(axis=1)[:, None] - log_ratios
    products = device.empty(len(ratios), np.float32)
    products[joint[acted]] = device.xp.exp(others.clip(max=MAX_LOG_RATIO))[acted]
    return products


# The Minimax Exploiter (Bairamian et al., 2023)


def add_minimax_reward(rollout: Rollout, spec: Spec, weight: float) -> None:
    """Penalise each seat, in place, whenever an opponent that is not the learner reports a value.

        reward -= weight * (the opponent's value of the position - the worst score)

    This tells an exploiter at every move what the result tells it only at the end. The term is
    never positive, so stalling cannot pay; but a quick loss can, unless weight * moves is under 1.

    It is paid with the step that led to the position. So where seats act at once, a move is not
    charged for a value that was given before it.
    """
    worst, best = spec.score_range
    device = Device.of(rollout.row)
    their_values = device.xp.where(rollout.row < 0, rollout.values, np.nan)  # [time, slots, seats]
    penalties = device.xp.nan_to_num(their_values.clip(worst, best) - worst)
    opponents = np.not_equal.outer(spec.team_of_seat, spec.team_of_seat)
    shares = (opponents / np.maximum(opponents.sum(axis=0), 1)).astype(np.float32)
    rollout.rewards[:-1] -= weight * (penalties[1:] @ device.put(shares)) * ~rollout.ended[:-1]
