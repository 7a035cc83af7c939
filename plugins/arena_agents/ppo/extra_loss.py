"""A loss in torch beside PPO's own (`loss = "FILE.py:NAME"`), which autograd differentiates.

A loss is a function of a `Batch`. One with weights of its own, such as an auxiliary head, is a
class `Loss(spec, latent_size)`, whose module is called with the batch. It returns a scalar, or a
dict of them to add up and to log by name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from arena import (
    ArenaError,
    Array,
    Device,
    Rollout,
    Spec,
    explain,
    find_registered,
    transitions,
)
from arena_agents.config import BUILT_IN_LOSSES, policy_size, return_scale, scheduled
from arena_agents.distributions import log_prob_and_entropy, played_log_prob
from arena_agents.networks import Network, as_network, build_network
from arena_agents.networks.custom import Custom, in_own_shapes
from arena_agents.networks.network import Trace, as_tensor
from arena_agents.optimisers import Adam
from arena_agents.ppo import auxiliary
from arena_agents.ppo.config import PPOConfig


class Decisions(NamedTuple):
    """All of a rollout's decisions, as tensors with a row each. A link to no decision is -1."""

    features: Tensor
    mask: Tensor
    action: Tensor
    probs: Tensor
    memory: Tensor | None
    advantage: Tensor
    returns: Tensor
    reward: Tensor
    ended: Tensor
    later: Tensor  # the same seat's next decision in its game
    earlier: Tensor
    teammates: Tensor  # [rows, seats]: the decision of each other seat of its team, at that step


def decisions_of(spec: Spec, rollout: Rollout, advantages: Array, returns: Array) -> Decisions:
    """Link a rollout's decisions along each seat's turns, and across each team."""
    rows, next_rows, rewards, ended, _ = map(as_tensor, transitions(rollout))
    timeline = as_tensor(rollout.row).long().flatten(0, 1)  # [time * slots, seats]
    later, earlier = rows.new_full((2, len(rollout.action)), -1)
    later[rows[~ended]], earlier[next_rows[~ended]] = next_rows[~ended], rows[~ended]
    moments, seats = (timeline >= 0).nonzero(as_tuple=True)
    mates = np.equal.outer(spec.team_of_seat, spec.team_of_seat) & ~np.eye(
        len(spec.seats), dtype=bool
    )
    teammates = rows.new_full((len(later), len(spec.seats)), -1)
    are_mates = torch.from_numpy(mates).to(rows.device)[seats]
    teammates[timeline[moments, seats]] = timeline[moments].where(are_mates, -1)
    return Decisions(
        features=as_tensor(spec.flatten(rollout.observation)),
        mask=as_tensor(rollout.mask),
        action=as_tensor(rollout.action),
        probs=as_tensor(rollout.extras["probs"]),
        memory=as_tensor(rollout.extras["memory"]) if "memory" in rollout.extras else None,
        advantage=as_tensor(advantages),
        returns=as_tensor(returns),
        reward=rewards.new_zeros(len(later)).index_put((rows,), rewards / return_scale(spec)),
        ended=ended.new_zeros(len(later)).index_put((rows,), ended),
        later=later,
        earlier=earlier,
        teammates=teammates,
    )


def _column(name: str) -> Any:
    return property(lambda batch: getattr(batch._all, name)[batch._rows])


@dataclass(frozen=True)
class Batch:
    """Some decisions as tensors [batch, ...], with the network's current outputs for them.

    The manual's page for researchers describes each attribute.
    """

    spec: Spec
    _all: Decisions
    _rows: Tensor  # -1 where there is no such decision
    _network: Network
    _target: Network | None
    _traced: Trace | None = None

    mask, action, reward, ended = map(_column, ("mask", "action", "reward", "ended"))
    advantage, returns = _column("advantage"), _column("returns")

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Self:
        """Return some of the decisions."""
        traced = self._traced and Trace(*(each[index] for each in self._traced))
        return replace(self, _rows=self._rows[index], _traced=traced)

    def shifted(self, *turns: int) -> Self:
        """Return the same seats' decisions so many turns later, a whole batch for each number."""
        found = {0: self._rows}
        for way, link in ((1, self._all.later), (-1, self._all.earlier)):
            for turn in range(way, way * (1 + max(way * each for each in turns)), way):
                found[turn] = link[found[turn - way]].where(found[turn - way] >= 0, -1)
        return replace(self, _rows=torch.cat([found[turn] for turn in turns]), _traced=None)

    def teammates(self) -> Self:
        """Return the decisions of each one's teammates at its step, a whole batch for each seat."""
        rows = self._all.teammates[self._rows].where(self.valid[:, None], -1)
        return replace(self, _rows=rows.T.flatten(), _traced=None)

    @property
    def valid(self) -> Tensor:
        return self._rows >= 0

    @property
    def features(self) -> Tensor:
        return self._all.features[self._rows].float()

    @property
    def observation(self) -> Tensor | dict[str, Tensor]:
        return in_own_shapes(self.spec, self.features)

    @property
    def network(self) -> nn.Module:
        module = self._network.module
        return next((each.net for each in module.modules() if isinstance(each, Custom)), module)

    @property
    def logits(self) -> Tensor:
        return self._trace.outputs[:, : policy_size(self.spec)]

    @property
    def value(self) -> Tensor:
        return self._trace.outputs[:, -1]

    @property
    def log_prob(self) -> Tensor:
        return log_prob_and_entropy(self.spec, self.logits, self.mask, self.action)[0]

    @property
    def entropy(self) -> Tensor:
        return log_prob_and_entropy(self.spec, self.logits, self.mask, self.action)[1]

    @property
    def old_log_prob(self) -> Tensor:
        return played_log_prob(self.spec, self._all.probs[self._rows], self.mask, self.action)

    @property
    def latent(self) -> Tensor:
        return self._trace.latent

    @cached_property
    def target_latent(self) -> Tensor:
        if not self._target:
            raise ArenaError("`target_latent` needs a loss class with a `target_rate`.")
        with torch.no_grad():
            return self._run(self._target).latent

    @cached_property
    def _trace(self) -> Trace:
        return self._traced or self._run(self._network)

    def _run(self, network: Network) -> Trace:
        """Run a network on the decisions that exist. The others get zeros."""
        places = self.valid.nonzero()[:, 0]
        rows, memory = self._rows[places] if len(places) else self._rows[:1], self._all.memory
        parts = network.trace(self._all.features[rows], None if memory is None else memory[rows])
        return Trace(
            *(
                p.new_zeros(len(self), p.shape[1]).index_put((places,), p[: len(places)])
                for p in parts
            )
        )


class ExtraLoss:
    """Holds the loss that the settings name, any weights of its own, and its metrics."""

    def __init__(self, spec: Spec, config: PPOConfig, network: Network, seed: int) -> None:
        assert config.loss
        self._spec, self._config, self._network = spec, config, network
        own = config.loss in BUILT_IN_LOSSES
        self._loss: Any = (
            auxiliary.LOSSES[config.loss] if own else find_registered("loss", config.loss)
        )
        self._heads: Network | None = None
        if isinstance(kind := self._loss, type):
            memory = torch.zeros(2, config.memory_size) if config.memory_size else None
            size = network.trace(torch.zeros(2, spec.features), memory).latent.shape[1]
            self._heads = as_network(lambda: kind(spec, size), seed + 2)
            self._loss = self._heads.module
            self._optimiser = Adam(self._heads, config.max_gradient_norm, config.weight_decay)
        self._target_rate = getattr(kind, "target_rate", 0.0)
        self._target = build_network(spec, config, network.weights()) if self._target_rate else None
        self._logged: dict[str, list[Tensor]] = {}

    def gradient(self, decisions: Decisions, rows: Array, progress: float) -> Tensor:
        """Train its own weights on the last forward pass, and return the network's gradient."""
        network, heads, config = self._network, self._heads, self._config
        for each in filter(None, (heads, self._target)):
            each.move_to(Device.of(rows))
        traced = network.last_trace
        batch = Batch(self._spec, decisions, as_tensor(rows), network, self._target, traced)
        try:
            found: Any = self._loss(batch)
            terms: dict[str, Any] = (
                dict(found) if isinstance(found, Mapping) else {"extra_loss": found}
            )
            if not terms or not all(isinstance(t, Tensor) and not t.dim() for t in terms.values()):
                raise ArenaError("it must return a scalar tensor, or a dict of them. Take a mean.")
        except Exception as error:
            raise ArenaError(f"The loss '{config.loss}' failed: {explain(error)}") from error
        for name, term in terms.items():
            self._logged.setdefault(name, []).append(term.detach())
        total = scheduled(config.loss_weight, progress) * torch.stack(list(terms.values())).sum()
        if heads and len(heads.vector):
            rate = scheduled(config.learning_rate, progress)
            gradient, own = network.gradients(total, heads)
            self._optimiser.step(own, rate)
        else:
            (gradient,) = network.gradients(total)
        if self._target:
            self._target.follow(network, self._target_rate)
        return gradient

    def take_metrics(self) -> dict[str, float]:
        """Return the mean of each term since the last call."""
        logged, self._logged = self._logged, {}
        return {name: float(torch.stack(terms).mean()) for name, terms in logged.items()}

    def save(self) -> dict[str, Any]:
        """Return its own weights, their optimiser's state, and any target network."""
        return {
            "heads": self._heads and self._heads.weights(),
            "optimiser": self._heads and self._optimiser.save(),
            "target": self._target and self._target.weights(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Load what `save` returned."""
        if self._heads:
            self._heads.load(saved["heads"])
            self._optimiser.restore(saved["optimiser"])
        if self._target:
            self._target.load(saved["target"])
