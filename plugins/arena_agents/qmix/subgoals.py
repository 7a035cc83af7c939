"""QMIX over subgoals, after GMAH: a manager chooses, and a worker acts.

A subgoal is one of the game's reward terms. Every few steps the manager, which is a QMIX on the
team's reward, gives each seat one. The worker is a DQN that sees the subgoal and is paid its term.
It learns every subgoal from every step, so the two train together.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Context,
    Decision,
    Discrete,
    Game,
    Learner,
    Policy,
    Request,
    Rollout,
    suggest,
)
from arena_agents.dqn.learner import DQNLearner
from arena_agents.qmix.config import QMIXConfig
from arena_agents.qmix.learner import QMIXLearner
from arena_agents.replay import transition_columns


class Hierarchy(Policy):
    """Keeps each seat's subgoal in its memory, with the steps for which it has held it."""

    memory_size = 2
    uses_global_state = uses_terms = True

    def __init__(self, game: Game, config: QMIXConfig, manager: Policy, worker: Policy) -> None:
        self._spec, self._manager, self._worker = game.spec, manager, worker
        self._flags = np.eye(len(config.subgoals), dtype=np.float32)
        self._steps = config.subgoal_steps

    def act(self, request: Request) -> Decision:
        held, age = request.memory.astype(int).T
        features = self._spec.flatten(request.observation)
        any_subgoal = np.ones((len(age), len(self._flags)), bool)
        plan = self._manager.act(
            replace(request, observation=features, mask=any_subgoal, key=~request.key)
        )
        subgoal = np.where(age == 0, plan.action, held)
        told = np.hstack([features, self._flags[subgoal]], dtype=np.float32)
        return Decision(
            action=self._worker.act(replace(request, observation=told)).action,
            memory=np.column_stack([subgoal, (age + 1) % self._steps]).astype(np.float32),
            value=plan.value,
            extras={**plan.extras, "subgoal": subgoal, "chose": age == 0},
        )


def levels_of(config: QMIXConfig, game: AnyGame) -> list[tuple[QMIXConfig, Game]]:
    """Return the manager's settings and the game as it sees it, and then the worker's."""
    spec, count = game.spec, len(config.subgoals)
    for term in config.subgoals:
        if term not in spec.reward_terms:
            hint = suggest(term, spec.reward_terms)
            raise ArenaError(
                f"A subgoal is a reward term, and '{spec.name}' has no '{term}'. {hint}"
            )
    if not (isinstance(game, Game) and spec.simultaneous and config.network == "mlp"):
        raise ArenaError(
            'Subgoals need a compiled game whose seats act at once, and network = "mlp".'
        )

    def level(features: int, actions: Any, discount: float) -> tuple[QMIXConfig, Game]:
        seen = np.dtype((np.float32, (features,)))
        own = replace(spec, observation=seen, actions=actions, entities=None, symmetries=())
        settings = replace(config, discount=discount, subgoals=(), scale_inputs=False)
        return settings, replace(game, spec=own, action_names=())

    return [
        level(spec.features, Discrete(count), config.discount**config.subgoal_steps),
        level(spec.features + count, spec.actions, 1 - 1 / (2 * config.subgoal_steps)),
    ]


def subgoal_player(config: QMIXConfig, weights: dict[str, Any]) -> Callable[..., Policy]:
    """Return a factory of policies that play with a `SubgoalLearner`'s weights."""

    def player(game: Game) -> Policy:
        pairs = zip(levels_of(config, game), ("manager", "worker"), strict=True)
        manager, worker = (own.player(weights[name])(seen) for (own, seen), name in pairs)
        policy = Hierarchy(game, config, manager, worker)
        policy.uses_global_state, policy.deterministic = False, True
        return policy

    return player


class SubgoalLearner(Learner):
    """Plays with both levels, and gives each its own view of every rollout."""

    def __init__(self, config: QMIXConfig, game: Any, seed: int) -> None:
        upper, lower = levels_of(config, game)
        self._spec, self._discount = game.spec, lower[0].discount
        self._manager, self._worker = QMIXLearner(*upper, seed), DQNLearner(*lower, seed + 2)
        self._terms = [game.spec.reward_terms.index(term) for term in config.subgoals]
        self._seen_by_worker = lower[1].spec
        self.slots, self.rollout = config.num_envs, config.rollout
        self.policy = Hierarchy(game, config, self._manager.policy, self._worker.policy)

    def train(self, context: Context) -> Mapping[str, float]:
        generator, metrics = np.random.default_rng(context.seed), dict[str, float]()
        while context.has_budget():
            rollout = context.collect(self.rollout)
            if "subgoal" not in rollout.extras:  # only its opponents have moved
                continue
            rollout = replace(rollout, observation=self._spec.flatten(rollout.observation))
            for name, level, columns in (
                ("manager", self._manager, self._manager.columns_of(self._plans(rollout))),
                ("worker", self._worker, self._relabelled(rollout, generator)),
            ):
                for logged in level.learn_from(columns, generator, context.progress)[-1:]:
                    metrics[f"{name}_q_loss"] = logged["q_loss"]
        return metrics

    def _plans(self, rollout: Rollout) -> Rollout:
        """Return the rollout with only the turns at which a subgoal was chosen."""
        chose = np.append(rollout.extras["chose"], False)[rollout.row]
        any_subgoal = np.ones((len(rollout.action), len(self._terms)), bool)
        rows, subgoals = np.where(chose, rollout.row, np.int32(-1)), rollout.extras["subgoal"]
        return replace(rollout, row=rows, action=subgoals, mask=any_subgoal)

    def _relabelled(self, rollout: Rollout, generator: np.random.Generator) -> dict[str, Array]:
        """Return the worker's transitions, as if each seat had been given a random subgoal."""
        assert rollout.terms is not None
        subgoals = generator.integers(len(self._terms), size=rollout.row.shape[1:])
        terms = np.take(self._terms, subgoals)[None, ..., None]
        rows, decided = rollout.row.copy(), rollout.row >= 0
        flags = np.zeros((len(rollout.action), len(self._terms)), np.float32)
        flags[rows[decided], np.broadcast_to(subgoals, rows.shape)[decided]] = 1
        rows[0] = -1  # its terms were paid in the last rollout
        own = replace(
            rollout,
            observation=np.hstack([rollout.observation, flags], dtype=np.float32),
            row=rows,
            rewards=np.take_along_axis(rollout.terms, terms, axis=3)[..., 0],
            final_values=0 * rollout.final_values,
        )
        return transition_columns(self._seen_by_worker, own, self._discount)

    def weights(self) -> dict[str, Any]:
        return {"manager": self._manager.weights(), "worker": self._worker.weights()}

    def save(self) -> dict[str, Any]:
        return {"manager": self._manager.save(), "worker": self._worker.save()}

    def save_for_play(self) -> dict[str, Any]:
        return {"manager": self._manager.save_for_play(), "worker": self._worker.save_for_play()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._manager.restore(saved["manager"])
        self._worker.restore(saved["worker"])
