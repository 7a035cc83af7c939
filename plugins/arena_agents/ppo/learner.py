"""PPO's training loop."""

from collections.abc import Iterator, Mapping
from functools import partial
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
    Rollout,
    estimate_advantages,
)
from arena_agents.evaluator import Evaluator
from arena_agents.learner import NetworkLearner, mean_figures
from arena_agents.networks import RecurrentNetwork, build_network
from arena_agents.policies import NetworkPolicy
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.batches import joint_actions, line_batches, row_batches
from arena_agents.ppo.critic import CentrallyValued, Critic
from arena_agents.ppo.loss import FIGURES, MAX_LOG_RATIO, choice_slopes, gaussian_slopes
from arena_agents.ppo.minimax import add_minimax_reward
from arena_agents.settings import return_scale, scheduled


class PPOLearner(NetworkLearner):
    """Collects a rollout, learns from it, and drops it."""

    def __init__(self, settings: PPO, game: AnyGame, seed: int) -> None:
        spec = game.spec
        if (settings.magnet or settings.barrier) and isinstance(spec.actions, Continuous):
            raise ArenaError("A `magnet` or a `barrier` needs discrete actions.")
        super().__init__(settings, game, seed)
        self._settings, self._rollouts = settings, 0
        self.slots, self.rollout = settings.num_envs, settings.rollout
        self._magnet = build_network(spec, settings, seed) if settings.magnet else None
        evaluator, self._critic = Evaluator(spec, settings, self._network), None
        self.policy = NetworkPolicy(evaluator)
        if settings.critic == "central":
            features = spec.global_features or len(spec.seats) * spec.features
            self._critic = Critic(spec, settings, features, 1, seed)
            self.policy = CentrallyValued(evaluator, self._critic)

    def train(self, context: Context) -> Mapping[str, float]:
        shuffler, figures = np.random.default_rng(context.seed), []
        while context.has_budget():
            rollout = context.collect(self._settings.rollout)
            figures += self._update(rollout, context.progress, shuffler)
        return mean_figures(FIGURES, figures)

    def _estimate(
        self, rollout: Rollout, progress: float, shuffler: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """The rows to learn from, and every row's advantage and return."""
        settings = self._settings
        if settings.minimax:
            add_minimax_reward(rollout, self._spec, settings.minimax * settings.discount)
        return estimate_advantages(rollout, settings.discount, settings.gae_lambda)

    def _update(
        self, rollout: Rollout, progress: float, shuffler: np.random.Generator
    ) -> list[Array]:
        settings, scale = self._settings, return_scale(self._spec)
        rows, advantages, returns = self._estimate(rollout, progress, shuffler)
        if not len(rows):
            return []
        joint = joint_actions(rollout, rows, self._spec) if settings.joint else None
        if joint is not None:
            _share_out(advantages, joint)
        if settings.normalise_advantages:
            known = advantages[rows]
            spread = Device.of(rows).xp.std(known, correction=0)
            advantages = (advantages - known.mean()) / (spread + 1e-6)
        else:
            advantages /= scale

        features, figures = self._spec.flatten(rollout.observation), []
        slopes_of = partial(
            self._slopes, rollout, features, (advantages, returns / scale), progress
        )
        for _ in range(settings.epochs):
            for batch, outputs, teams in self._passes(rollout, features, rows, joint, shuffler):
                ratios = Device.of(batch).full(len(batch), 1, np.float32)
                if teams is not None:
                    slopes_of(batch, outputs, ratios)  # only to learn each one's own ratio
                    ratios = _teammates_ratios(ratios, teams)
                slopes, noted = slopes_of(batch, outputs, ratios)
                self._descend(slopes, progress)
                if self._critic:
                    self._critic.learn(rollout.extras["global_state"], batch, returns, progress)
            figures.append(noted)  # the last batch is as good a sample as any
        self._rollouts += 1
        if self._magnet and self._rollouts % settings.magnet_every == 0:
            self._magnet.vector.copy_(self._network.vector)
        return figures

    def _slopes(
        self,
        rollout: Rollout,
        features: Array,
        targets: tuple[Array, Array],
        progress: float,
        batch: Array,
        outputs: Array,
        ratios: Array,
    ) -> tuple[Array, Array]:
        """The loss's slopes at a minibatch's outputs, and its figures."""
        settings, kind, device = self._settings, self._spec.actions, Device.of(batch)
        slopes = device.empty(outputs.shape, "f4")
        noted = device.empty((len(batch), len(FIGURES)), "f4")
        played = rollout.mask, rollout.extras["odds"], rollout.action.reshape(len(features), -1)
        pull = scheduled(settings.entropy, progress)
        weights = settings.clip, pull, settings.kl, settings.value_weight
        given = len(batch), outputs, batch, *played, *targets, *weights, slopes, noted, ratios
        if isinstance(kind, Continuous):
            gaussian_slopes(*given)
        else:
            magnet, bounds = device.zeros(outputs.shape, "f4"), device.put(np.array(kind.bounds))
            if self._magnet:
                magnet += settings.magnet * self._magnet.predict(features[batch])
            choice_slopes(*given, bounds, scheduled(settings.barrier, progress), magnet)
        return slopes, noted

    def _passes(
        self,
        rollout: Rollout,
        features: Array,
        rows: Array,
        joint: Array | None,
        shuffler: np.random.Generator,
    ) -> Iterator[tuple[Array, Array, Array | None]]:
        """Each minibatch's rows, the network's outputs for them, and any joint actions."""
        count, network = max(1, round(len(rows) / self._settings.minibatch)), self._network
        if isinstance(network, RecurrentNetwork):
            recalled = rollout.extras["memory"], rollout.extras["start"]
            for lines in line_batches(rollout, rows, count, shuffler):
                yield lines[lines >= 0], network.unroll(features, lines, *recalled), None
        elif joint is not None:
            for chosen in row_batches(Device.of(rows).arange(len(joint)), count, shuffler):
                teams = joint[chosen]
                yield (batch := teams[teams >= 0]), network.forward(features, batch), teams
        else:
            for batch in row_batches(rows, count, shuffler):
                yield batch, network.forward(features, batch), None

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        if self._magnet:
            self._magnet.vector.copy_(self._network.vector)

    def save(self) -> dict[str, Any]:
        return super().save() | {
            "rollouts": self._rollouts,
            "magnet": self._magnet and self._magnet.weights(),
            "critic": self._critic and self._critic.save(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._rollouts = saved["rollouts"]
        if self._magnet:
            self._magnet.load(saved["magnet"])
        if self._critic:
            self._critic.restore(saved["critic"])


def _share_out(advantages: Array, joint: Array) -> None:
    """Give each member of a joint action the mean of their advantages, in place."""
    acted = joint >= 0
    means = (advantages[joint] * acted).sum(axis=1) / acted.sum(axis=1)
    shared = Device.of(joint).packed(means[:, None] * acted, np.float32)
    advantages[joint[acted]] = shared[acted]


def _teammates_ratios(ratios: Array, teams: Array) -> Array:
    """For each of the rows `teams[teams >= 0]`, the product of the others' ratios in its line."""
    device, acted = Device.of(teams), teams >= 0
    logs = device.zeros(teams.shape, np.float32)
    logs[acted] = device.xp.log(ratios + 1e-30)
    others: Array = device.xp.exp((logs.sum(axis=1)[:, None] - logs).clip(max=MAX_LOG_RATIO))[acted]
    return others
