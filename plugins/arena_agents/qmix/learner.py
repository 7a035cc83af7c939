"""QMIX's update: double Q-learning on a team's value, which is mixed from those of its seats.

    Q_team = |w2(s)| . elu(|W1(s)| q + b1(s)) + b2(s)

Here q holds each seat's value of its action, and small networks of the global state s give the
weights. They are never negative, so the seats' best actions are together the team's best.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena import AnyGame, Array, Decision, Request, Rollout, Spec, transitions
from arena_agents.config import return_scale, scheduled
from arena_agents.dqn.learner import DQNLearner, EpsilonGreedy
from arena_agents.networks import as_network
from arena_agents.networks.modules import mlp
from arena_agents.optimisers import Adam
from arena_agents.qmix.config import QMIXConfig
from arena_agents.replay import Columns


class Mixer(nn.Module):
    """Maps the seats' values [rows, seats] and the state [rows, features] to the team's [rows]."""

    def __init__(self, seats: int, features: int, width: int) -> None:
        super().__init__()
        self.sizes = [seats * width, width, width, 1]
        self.hypernetwork = mlp(features, 2 * width, 1, sum(self.sizes))

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        first, bias, second, last_bias = self.hypernetwork(state.float()).split(self.sizes, 1)
        sums = (values[:, :, None] * first.abs().view(*values.shape, -1)).sum(1) + bias
        mixed: Tensor = (nn.functional.elu(sums) * second.abs()).sum(1) + last_bias[:, 0]
        return mixed


class Sum(nn.Module):
    """VDN's mixer."""

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        return values.sum(1)


class TeamPolicy(EpsilonGreedy):
    """Also keeps the global state, and the step, by which teammates' decisions are paired."""

    uses_global_state = True

    def act(self, request: Request) -> Decision:
        extras: Any = {"state": request.global_state, "step": request.steps}
        return replace(super().act(request), extras={} if request.steps is None else extras)


class QMIXLearner(DQNLearner):
    """Trains the seats' network and the mixer together."""

    _config: QMIXConfig

    def __init__(self, config: QMIXConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        spec = game.spec
        self.policy = self._behaviour = TeamPolicy(spec, self._q)
        self._behaviour.exploration = scheduled(config.exploration, 0.0)
        seats = max(map(spec.team_of_seat.count, range(spec.teams)))
        features = spec.global_features or len(spec.seats) * spec.features

        def mixer() -> nn.Module:
            return Sum() if config.mixer == "vdn" else Mixer(seats, features, config.mixer_width)

        self._mixer, self._target_mixer = (as_network(mixer, seed + 1) for _ in range(2))
        self._mixer_optimiser = Adam(self._mixer, config.max_gradient_norm, config.weight_decay)

    def columns_of(self, rollout: Rollout) -> Columns:
        if "step" not in rollout.extras:  # only its opponents have moved
            return {}
        members, teams, final_values = team_rollout(self._spec, rollout)
        steps, features = transitions(teams), self._spec.flatten(rollout.observation)
        columns = {"reward": steps.rewards / return_scale(self._spec), "goes_on": ~steps.ended}
        columns["final_values"] = final_values[steps.final_values.astype(int)] / return_scale(
            self._spec
        )
        for prefix, own in (("", members[steps.rows]), ("next_", members[steps.next_rows])):
            first = own[np.arange(len(own)), (own >= 0).argmax(axis=1)]
            filled = np.where(own >= 0, own, first[:, None])  # an idle seat's value is not used
            columns |= {
                f"{prefix}features": features[filled],
                f"{prefix}mask": rollout.mask[filled],
                f"{prefix}action": rollout.action[filled],
                f"{prefix}acts": own >= 0,
                f"{prefix}state": rollout.extras["state"][first],
            }
        return columns

    def _update(self, batch: Columns, progress: float) -> dict[str, float]:
        def seats(name: str) -> Array:
            return batch[name].reshape(-1, *batch[name].shape[2:])

        acts, config, tensor = batch["acts"], self._config, torch.from_numpy
        later = self._q.next_values(seats("next_features"), seats("next_mask")).reshape(acts.shape)
        later = np.where(
            batch["goes_on"][:, None], later * batch["next_acts"], batch["final_values"]
        )
        bootstraps = batch["goes_on"] | batch["final_values"].any(axis=1)
        with torch.no_grad():
            ahead = self._target_mixer.module(tensor(later), tensor(batch["next_state"]))
        targets = tensor(batch["reward"]) + config.discount * tensor(bootstraps) * ahead

        values, grads = self._q.taken(seats("features"), seats("mask"), seats("action"))
        leaf = tensor(values.reshape(acts.shape)).requires_grad_()
        errors = self._mixer.module(leaf * tensor(acts), tensor(batch["state"])) - targets
        loss = errors.square().mean() / 2
        (by_value,) = torch.autograd.grad(loss, leaf, retain_graph=True)
        rate = scheduled(config.learning_rate, progress)
        self._mixer_optimiser.step(self._mixer.gradients(loss)[0], rate)
        self._target_mixer.follow(self._mixer, config.target_rate)
        self._step(grads * by_value.numpy().reshape(-1, 1), progress)
        return {"q_loss": 2 * loss.item()}

    def save_for_play(self) -> dict[str, Any]:
        return super().save_for_play() | {
            "mixers": [self._mixer.weights(), self._target_mixer.weights()],
            "mixer_optimiser": self._mixer_optimiser.save(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        for mixer, weights in zip((self._mixer, self._target_mixer), saved["mixers"], strict=True):
            mixer.load(weights)
        self._mixer_optimiser.restore(saved["mixer_optimiser"])


def team_rollout(spec: Spec, rollout: Rollout) -> tuple[Array, Rollout, Array]:
    """Return a rollout in which each team is one seat, whose decisions are joint ones.

    First come the seats' own rows in each joint decision, [decisions, largest team] with -1 for an
    idle seat. Last come the seats' values in each truncated game, [games + 1, largest team], and
    the rollout's `final_values` are indices into those.
    """
    teams = [np.flatnonzero(np.equal(spec.team_of_seat, team)) for team in range(spec.teams)]
    seats = np.full((spec.teams, max(map(len, teams))), -1)
    for team, own in enumerate(teams):
        seats[team, : len(own)] = own
    rows = np.where(seats >= 0, rollout.row[..., seats], -1)  # [time, slots, teams, seats]
    # Time 0 holds each seat's last decision, which may be older than its team's last.
    steps = np.where(rows[0] >= 0, np.append(rollout.extras["step"], -1)[rows[0]], -1)
    rows[0] = np.where(steps == steps.max(axis=2, keepdims=True), rows[0], -1)
    paid = np.concatenate([rows[:1] >= 0, np.broadcast_to(seats >= 0, rows[1:].shape)])
    rewards = (rollout.rewards[..., seats] * paid).sum(axis=3) / paid.sum(axis=3).clip(1)
    decides, finals = (rows >= 0).any(axis=3), rollout.final_values[..., seats] * (seats >= 0)
    cut = finals.any(axis=3)
    joint = replace(
        rollout,
        action=np.zeros(decides.sum()),
        row=np.where(decides, decides.cumsum().reshape(decides.shape) - 1, -1).astype(np.int32),
        values=np.zeros(decides.shape, np.float32),
        rewards=np.ascontiguousarray(rewards, np.float32),
        ended=np.ascontiguousarray(~np.isnan(rollout.outcomes[..., seats[:, 0]])),
        final_values=(cut * cut.cumsum().reshape(cut.shape)).astype(np.float32),
    )
    return rows[decides], joint, np.vstack([np.zeros((1, seats.shape[1]), "f4"), finals[cut]])
