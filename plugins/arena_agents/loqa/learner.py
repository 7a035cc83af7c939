"""LOQA's learner, which adds an opponent-shaping term to PPO's advantages.

It maximises E[A_t (log pi(a_t) + log rho(b_t))]. Here A is its advantage, a its action, and b the
opponent's. The opponent's policy rho is taken to be the softmax of its action values Q, where
Q(b_t) is the opponent's sampled return, which depends on pi. Then

    d log rho(b_t) = (1 - rho(b_t)) / rival_temperature * sum over k > t of
                     (discount * shaping_decay) ** (k - t) * B_k * d log pi(a_k)

with B the opponent's advantage. Gathered by k, that adds to each A_k the product of B_k and a
trace of the earlier steps, so no gradient has to pass through a return.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from arena import AnyGame, Array, Device, Kernel, Rollout, estimate_advantages
from arena_agents.loqa.config import LOQAConfig
from arena_agents.ppo.critic import Critic
from arena_agents.ppo.learner import PPOLearner, minibatches


class LOQALearner(PPOLearner):
    """Trains by PPO with shaped advantages, and learns the opponent's values as it goes."""

    _config: LOQAConfig

    def __init__(self, config: LOQAConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        spec = game.spec
        # From the learner's observation, it predicts the opponent's V, and then each action's Q.
        self._opponent_critic = Critic(
            spec, config, features=spec.features, outputs=1 + spec.actions.count, seed=seed
        )

    def _estimate_advantages(
        self, rollout: Rollout, progress: float, generator: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        config, device = self._config, Device.of(rollout.row)
        rows, advantages, returns = super()._estimate_advantages(rollout, progress, generator)
        if not len(rows):
            return rows, advantages, returns

        # Estimate the opponent's advantages, from its rewards and its critic.
        features, swap = self._spec.flatten(rollout.observation), device.put(np.array([1, 0]))
        their_values = self._opponent_critic.predict(features)
        their_rollout = replace(
            rollout, values=their_values[:, 0][rollout.row], rewards=rollout.rewards[..., swap]
        )
        _, their_advantages, their_returns = estimate_advantages(
            their_rollout, discount=config.discount, gae_lambda=config.gae_lambda
        )

        # Add the shaping term to the learner's.
        for each in (advantages, their_advantages):
            _centre(each, rollout.row)
        timeline = Timeline(row=rollout.row, played=rollout.played, ended=rollout.ended)
        opponent = OpponentModel(
            logits=their_values[:, 1:] / config.rival_temperature,
            advantages=their_advantages * (config.shaping / config.rival_temperature),
        )
        their_actions = device.full(len(features), -1, np.int64)
        slots, decay = rollout.row.shape[1], config.discount * config.shaping_decay
        add_shaping(slots, timeline, opponent, decay, advantages, their_actions)

        # Train the opponent's V, and the Q of each action that it took.
        both_acted, outputs = rows[their_actions[rows] >= 0], device.arange(their_values.shape[1])
        count = max(1, len(both_acted) // config.minibatch)
        for batch in minibatches(both_acted, count, generator):
            output_mask = (outputs == 0) | (outputs == 1 + their_actions[batch][:, None])
            self._opponent_critic.update(features, batch, their_returns, progress, output_mask)
        return rows, advantages, returns

    def save(self) -> dict[str, Any]:
        return super().save() | {"rival": self._opponent_critic.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._opponent_critic.restore(saved["rival"])


def _centre(advantages: Array, row: Array) -> None:
    """Subtract from each advantage, in place, the mean of those at the same time.

    A critic that cannot see the clock errs alike for both seats. Shaping would mistake that
    correlation for shared interests.
    """
    decided = row >= 0
    timeline = advantages[row] * decided
    means = timeline.sum(axis=(1, 2)) / decided.sum(axis=(1, 2)).clip(min=1)
    centred = Device.of(row).packed(timeline - means[:, None, None], np.float32)
    advantages[row[decided]] = centred[decided]


class Timeline(NamedTuple):
    """The fields of a `Rollout` that shaping reads, each [time, slots, 2]."""

    row: Array
    played: Array
    ended: Array


class OpponentModel(NamedTuple):
    """What the learner believes of its opponent, at each of its own decisions."""

    logits: Array  # [rows, actions]: Q over the temperature
    advantages: Array  # [rows]: B, times `shaping` over the temperature


@Kernel
def add_shaping(
    slot: int,
    timeline: Timeline,
    opponent: OpponentModel,
    decay: float,
    advantages: Array,  # [rows], changed in place
    their_actions: Array,  # out, [rows]: the opponent's action at the same step
) -> None:
    """Add the shaping term to one slot's advantages. `trace` sums the decayed A * (1 - rho(b))."""
    logits = opponent.logits
    for seat in range(2):
        trace = 0.0
        for time in range(1, len(timeline.row)):
            row, theirs = timeline.row[time, slot, seat], timeline.played[time, slot, 1 - seat]
            if row >= 0:
                unshaped = advantages[row]
                advantages[row] += trace * opponent.advantages[row]
                if theirs >= 0:
                    their_actions[row], inverse_rho = theirs, 0.0
                    for action in range(logits.shape[1]):
                        inverse_rho += math.exp(min(logits[row, action] - logits[row, theirs], 30))
                    trace += unshaped * (1 - 1 / inverse_rho)
                trace *= decay
            if timeline.ended[time, slot, seat]:
                trace = 0.0
