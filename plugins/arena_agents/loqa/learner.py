"""LOQA as a correction to PPO's advantages.

It maximises E[A_t (log pi(a_t) + log rival(b_t))], where `rival` is the softmax of the opponent's
action values Q, and Q(b_t) is the opponent's sampled return, which depends on pi. Then

    d log rival(b_t) = (1 - rival(b_t)) / temperature * sum over k > t of
                       (discount * shaping_decay) ** (k - t) * B_k * d log pi(a_k)

with B the opponent's advantage. Gathered by k, that adds to each A_k the product of B_k and a
trace of the earlier steps, so no gradient has to pass through a return.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from arena import AnyGame, Array, Device, Kernel, Rollout, estimate_advantages
from arena_agents.loqa.agent import LOQA
from arena_agents.ppo.batches import row_batches
from arena_agents.ppo.critic import Critic
from arena_agents.ppo.learner import PPOLearner


class LOQALearner(PPOLearner):
    """A critic of the opponent reads the learner's observations: its value, then its Q."""

    _settings: LOQA

    def __init__(self, settings: LOQA, game: AnyGame, seed: int) -> None:
        super().__init__(settings, game, seed)
        spec = game.spec
        self._rival = Critic(spec, settings, spec.features, 1 + spec.actions.count, seed)

    def _estimate(
        self, rollout: Rollout, progress: float, shuffler: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        settings, device = self._settings, Device.of(rollout.row)
        rows, advantages, returns = super()._estimate(rollout, progress, shuffler)
        if not len(rows):
            return rows, advantages, returns
        features, swap = self._spec.flatten(rollout.observation), device.put(np.array([1, 0]))
        guesses = self._rival.predict(features)
        mirrored = replace(
            rollout, values=guesses[:, 0][rollout.row], rewards=rollout.rewards[..., swap]
        )
        _, theirs, their_returns = estimate_advantages(
            mirrored, settings.discount, settings.gae_lambda
        )

        for each in (advantages, theirs):
            _centre(each, rollout.row)
        answers = device.full(len(features), -1, np.int64)
        add_shaping(
            rollout.row.shape[1],
            *(rollout.row, rollout.played, rollout.ended),
            guesses[:, 1:] / settings.rival_temperature,
            theirs * (settings.shaping / settings.rival_temperature),
            *(settings.discount * settings.shaping_decay, advantages, answers),
        )

        met, outputs = rows[answers[rows] >= 0], device.arange(guesses.shape[1])
        for batch in row_batches(met, max(1, len(met) // settings.minibatch), shuffler):
            wanted = (outputs == 0) | (outputs == 1 + answers[batch][:, None])
            self._rival.learn(features, batch, their_returns, progress, wanted)
        return rows, advantages, returns

    def save(self) -> dict[str, Any]:
        return super().save() | {"rival": self._rival.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._rival.restore(saved["rival"])


def _centre(advantages: Array, row: Array) -> None:
    """Take each time's mean off, in place.

    A critic that cannot see the clock errs alike for both seats, which would pass for goodwill.
    """
    decided = row >= 0
    timeline = advantages[row] * decided
    means = timeline.sum(axis=(1, 2)) / decided.sum(axis=(1, 2)).clip(min=1)
    centred = Device.of(row).packed(timeline - means[:, None, None], np.float32)
    advantages[row[decided]] = centred[decided]


@Kernel
def add_shaping(
    slot: int,
    row: Array,  # [time, slots, 2], like the next two
    played: Array,
    ended: Array,
    logits: Array,  # [rows, actions]: of the opponent's choice
    theirs: Array,  # [rows]: the opponent's advantages, weighted
    decay: float,
    advantages: Array,  # [rows], corrected in place
    answers: Array,  # out, [rows]: the opponent's action at the same step
) -> None:
    for seat in range(2):
        trace = 0.0
        for time in range(1, len(row)):
            decision, answer = row[time, slot, seat], played[time, slot, 1 - seat]
            if decision >= 0:
                own = advantages[decision]
                advantages[decision] += trace * theirs[decision]
                if answer >= 0:
                    answers[decision], odds = answer, 0.0
                    for action in range(logits.shape[1]):
                        odds += math.exp(
                            min(logits[decision, action] - logits[decision, answer], 30)
                        )
                    trace += own * (1 - 1 / odds)
                trace *= decay
            if ended[time, slot, seat]:
                trace = 0.0
