"""The value learner with a network of the user's own, which the search calls through Python.

Each position is then one call of torch, which takes far longer than the built-in network does.
"""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from arena import (
    BestFirstSearch,
    Context,
    Game,
    Learner,
    PythonCall,
    ReplayBuffer,
    State,
    rule,
)
from arena_agents.config import scheduled
from arena_agents.networks import as_network, seeded
from arena_agents.networks.custom import Custom
from arena_agents.optimisers import Adam
from arena_agents.value.config import ValueConfig
from arena_agents.value.learner import ExploringMinimax, value_targets

UNIT = 1 << 24  # a call returns an integer, so a value comes back times this


class CustomValueNetwork:
    """Values a position as `tanh` of the network's one output, on the view of the seat to act."""

    def __init__(self, game: Game, name: str, start: int | dict[str, Any]) -> None:
        self._game, spec = game, game.spec
        self.network = network = as_network(lambda: Custom(spec, name, 1), start)
        observe, size = game.observe, spec.observation.itemsize
        fields = {"names": ["seen", "bytes"], "formats": [spec.observation, (np.uint8, (size,))]}
        self._work = np.dtype(fields | {"offsets": [0, 0], "itemsize": -(-size // 64) * 64})  # type: ignore[call-overload]

        def value_at(address: int) -> int:
            seen = np.frombuffer(bytearray(ctypes.string_at(address, size)), spec.observation)
            return round(UNIT * np.tanh(float(network.predict(spec.flatten(seen))[0, 0])))  # type: ignore[no-any-return]

        call = PythonCall(value_at)

        @rule
        def estimate(weights: Any, work: Any, state: State, seat: int) -> Any:
            for index in range(size):
                work.bytes[index] = 0
            observe(state, seat, work.seen)
            return np.float32(call(np.int64(work.bytes.ctypes.data)) / UNIT)

        self._estimate = estimate

    def search(self, simulations: int, **options: Any) -> BestFirstSearch:
        """Return a search that always uses the current weights."""
        return BestFirstSearch(
            self._game,
            simulations,
            prepare=_nothing_shared,
            estimate=self._estimate,
            weights=np.zeros(1, [("unused", np.int64)]),
            work_space=self._work,
            **options,
        )


@rule
def _nothing_shared(weights: Any, work: Any, state: State, is_root: bool) -> None:
    pass


class CustomValueLearner(Learner):
    """Trains as the value learner does, with the gradient from torch."""

    def __init__(self, config: ValueConfig, game: Game, seed: int) -> None:
        assert config.network
        self._config, self._spec = config, game.spec
        self.slots, self.rollout = config.num_envs, config.rollout
        searching = CustomValueNetwork(game, config.network, seed)
        self._network = searching.network
        self._optimiser = Adam(self._network, max_norm=1.0, weight_decay=0.0)
        self.policy = ExploringMinimax(config, game.spec, searching.search)

    def train(self, context: Context) -> Mapping[str, float]:
        config, spec, rng = self._config, self._spec, np.random.default_rng(context.seed)
        images = np.array([np.arange(spec.features), *(each.features for each in spec.symmetries)])
        buffer, losses = ReplayBuffer(config.buffer), []
        while context.has_budget():
            rollout = context.collect(config.rollout)
            found = value_targets(rollout, spec, config.td_lambda) * config.discount
            if not (known := ~np.isnan(found)).any():
                continue
            buffer.add({"view": rollout.extras["views"][known][:, 0], "target": found[known]}, rng)
            for _ in range(int(np.ceil(config.replay_ratio * known.sum() / config.minibatch))):
                batch = buffer.sample(config.minibatch, rng)
                turned = images[rng.integers(len(images), size=config.minibatch)]
                with seeded(int(rng.integers(1 << 62))):
                    outputs = self._network.differentiable(
                        np.take_along_axis(batch["view"], turned, 1)
                    )
                errors = (outputs.tanh() - torch.from_numpy(batch["target"])[:, None]).detach()
                gradient = self._network.backward(errors.numpy() / config.minibatch)
                self._optimiser.step(gradient, scheduled(config.learning_rate, context.progress))
                losses.append(errors.square().mean().item() / 2)
        return {"value_loss": float(np.mean(losses))} if losses else {}

    def weights(self) -> dict[str, Any]:
        return self._network.weights()

    def save(self) -> dict[str, Any]:
        return {"weights": self.weights(), "optimiser": self._optimiser.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._network.load(saved["weights"])
        self._optimiser.restore(saved["optimiser"])
