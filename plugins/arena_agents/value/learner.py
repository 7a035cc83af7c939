"""The value learner's training loop: play by search, and fit the network to the values found."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from arena import (
    Array,
    Context,
    Decision,
    Game,
    Learner,
    Policy,
    Request,
    Rollout,
    Spec,
    child_keys,
    sample_uniform,
)
from arena_agents.config import scheduled
from arena_agents.value.config import ValueConfig
from arena_agents.value.features import survey
from arena_agents.value.fitting import Fitter, initialise
from arena_agents.value.network import ValueNetwork

TRAINING_OUTCOMES = 6  # of a step that draws random numbers


class ValueLearner(Learner):
    """Trains a network on the positions of its latest searches.

    Its buffer lasts for one job. Positions are so cheap that storing them would take longer than
    playing new ones.
    """

    def __init__(self, config: ValueConfig, game: Game, seed: int) -> None:
        self._config, self._game = config, game
        self.slots, self.rollout = config.num_envs, config.rollout
        self._use(ValueNetwork(game, config, survey(game).knots))
        initialise(self._network, seed)

    def _use(self, network: ValueNetwork) -> None:
        self._network, self._fitter = network, Fitter(self._game.spec, network)
        self.policy = ExploringMinimax(self._config, self._game.spec, network.search)

    def train(self, context: Context) -> Mapping[str, float]:
        config, spec, rng = self._config, self._game.spec, np.random.default_rng(context.seed)
        views = np.zeros((config.buffer, 2), self._network.architecture.features.view)
        targets, stored, errors = np.zeros(config.buffer, np.float32), 0, []
        while context.has_budget():
            rollout = context.collect(config.rollout)
            found = value_targets(rollout, spec, config.td_lambda) * config.discount
            known = ~np.isnan(found)
            places = np.arange(stored, stored := stored + known.sum()) % config.buffer
            if not len(places):
                continue
            views["numbers"][places, :, : spec.features] = rollout.extras["views"][known]
            targets[places] = found[known]
            # Rounding at random keeps the replay ratio right on average.
            for _ in range(
                int(len(places) * config.replay_ratio / config.minibatch + rng.random())
            ):
                picks = rng.integers(min(stored, config.buffer), size=config.minibatch)
                rate = scheduled(config.learning_rate, context.progress)
                errors.append(self._fitter.step(views, targets, picks, rate, rng))
        return {"value_loss": float(np.mean(errors)) / 2} if errors else {}

    def weights(self) -> dict[str, Any]:
        return self._network.weights()

    def save(self) -> dict[str, Any]:
        return {"weights": self.weights(), "optimiser": self._fitter.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._use(ValueNetwork.from_weights(self._game, self._config, saved["weights"]))
        self._fitter.restore(saved["optimiser"])


class ExploringMinimax(Policy):
    """Searches every position, but sometimes plays at random, so as to meet unusual positions.

    Its extras are `views` [rows, examples, 2, features] and `values` [rows, examples], as the
    search describes them, and `followed` [rows]: whether it played the search's action.
    """

    searches = True

    def __init__(self, config: ValueConfig, spec: Spec, search: Callable[..., Policy]) -> None:
        self._config, self._spec = config, spec
        self._search = search(
            config.simulations,
            temperature=config.temperature,
            visit_bonus=config.visit_bonus,
            outcomes=TRAINING_OUTCOMES,
            examples=min(config.examples, config.simulations),
        )

    def act(self, request: Request) -> Decision:
        searched, config, spec = self._search.act(request), self._config, self._spec
        assert request.simulator is not None
        action, values = searched.action.copy(), searched.extras["values"]
        unlucky = child_keys(request.key, 1) / 2.0**64 < config.exploration
        if (astray := unlucky | (request.simulator.steps < config.opening)).any():
            action[astray] = sample_uniform(spec.actions, request.mask[astray], request.key[astray])
        views = spec.flatten(searched.extras["observations"].reshape(-1, *spec.observation.shape))
        extras = {
            "views": views.reshape(*values.shape, 2, spec.features),
            "values": values,
            "followed": action == searched.action,
        }
        return Decision(action=action, value=searched.value, extras=extras)


def value_targets(rollout: Rollout, spec: Spec, td_lambda: float) -> Array:
    """Return [rows, examples]: each position's value for the seat to act, or NaN if it has none.

    A position inside a tree has its minimax value. A root's is corrected by how the game went on:

        target(t) = value(t) + td_lambda * (target(t + 1) - value(t))

    After a game's last move, the next target is the outcome. The trace is cut at a random move, as
    in Watkins's Q(lambda), and at the end of the rollout.
    """
    if not rollout.extras:  # only its opponents have moved
        return np.zeros((0, 1), np.float32)
    targets, (worst, best) = rollout.extras["values"].copy(), spec.score_range
    targets[rollout.row[0][rollout.row[0] >= 0]] = np.nan  # these came in the last rollout
    lambdas = td_lambda * rollout.extras["followed"]
    outcomes = (rollout.outcomes[..., 0] - rollout.outcomes[..., 1]) / (best - worst)
    later = np.full(outcomes.shape[1], np.nan)  # [slots]: seat 0's next target
    for time in range(len(outcomes) - 1, 0, -1):
        later = np.where(np.isnan(outcomes[time]), later, outcomes[time])
        slots, seats = np.nonzero(rollout.row[time] >= 0)
        rows, signs = rollout.row[time, slots, seats], 1 - 2 * seats
        errors = signs * later[slots] - targets[rows, 0]
        targets[rows, 0] += np.where(np.isnan(errors), 0, lambdas[rows] * errors)
        later[slots] = signs * targets[rows, 0]
    return targets
