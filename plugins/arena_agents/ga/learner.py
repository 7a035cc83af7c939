"""Deep GA's generations: mutation, truncation selection, and one elite that survives unchanged.

A child is a parent plus Gaussian noise from a random key, so a genome is the list of those keys.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from arena import AnyGame, Array, Context, Demonstrations
from arena_agents.ga.config import GAConfig
from arena_agents.learner import NetworkLearner
from arena_agents.networks import build_network
from arena_agents.policies import Evaluator, NetworkPolicy

FINAL_GAMES = 4  # times the usual number, when the parents play for the elite's place


class Individual(NamedTuple):
    """A network's weights, with the keys of the mutations that led to them from the first."""

    weights: dict[str, Array]
    genome: list[int]


class GALearner(NetworkLearner):
    """Keeps the parents. The first is the elite, which is the learner's own network."""

    _config: GAConfig
    slots = 1

    def __init__(self, config: GAConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self._parents = [Individual(self.weights(), [])]
        self.policy = Greedy(Evaluator(game.spec, config, self._network), temperature=0)
        self._trained = [
            name for name, each in self._network.module.named_parameters() if each.requires_grad
        ]

    def _learn(self, context: Context) -> Mapping[str, float]:
        config, generator, metrics = self._config, np.random.default_rng(context.seed), {}
        networks = [
            build_network(self._spec, config, self.weights()) for _ in range(config.children + 1)
        ]
        players = [Greedy(Evaluator(self._spec, config, each), temperature=0) for each in networks]

        def ranked(rivals: list[Individual], games: int) -> tuple[list[Individual], Array]:
            for network, each in zip(networks, rivals, strict=False):
                network.load(each.weights)
            fitness = context.evaluate(
                players[: len(rivals)], games, int(generator.integers(1 << 62))
            )
            return [rivals[index] for index in np.argsort(-fitness, kind="stable")], fitness

        while context.has_budget():
            picks = generator.integers(len(self._parents), size=config.children)
            keys = generator.integers(1 << 62, size=config.children).tolist()
            children = [
                self.mutated(self._parents[pick], key)
                for pick, key in zip(picks, keys, strict=True)
            ]
            best, fitness = ranked(children, config.games)
            # New deals decide, since the best child's own fitness is partly luck.
            finalists, finals = ranked(
                [self._parents[0], *best[: config.parents]], FINAL_GAMES * config.games
            )
            self._parents = finalists[: config.parents]
            self._network.load(self._parents[0].weights)
            metrics = {"mean_fitness": float(fitness.mean()), "elite_fitness": float(finals.max())}
        return metrics | {"mutations": len(self._parents[0].genome)}

    def mutated(self, parent: Individual, key: int) -> Individual:
        """Return the child that this key gives."""
        noise, weights = np.random.default_rng(key), dict(parent.weights)
        for name in self._trained:
            change = noise.standard_normal(weights[name].shape, np.float32)
            weights[name] = np.asarray(weights[name] + np.float32(self._config.mutation) * change)
        return Individual(weights, [*parent.genome, key])

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        self._parents = [Individual(self.weights(), [])]

    def save(self) -> dict[str, Any]:
        return {"parents": [each._asdict() for each in self._parents]}

    def restore(self, saved: dict[str, Any]) -> None:
        self._parents = [Individual(**each) for each in saved["parents"]]
        self._network.load(self._parents[0].weights)


class Greedy(NetworkPolicy):
    """Plays its likeliest action in training too, since mutation does the exploring."""

    training_temperature = 0.0
