"""The built-in losses beside PPO's. They use only what any user's loss is given."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from arena import Continuous, Spec


def _head(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


def _mean_where(values: Tensor, valid: Tensor) -> Tensor:
    return (values * valid).sum() / valid.sum().clamp(min=1)


def filtered_cloning(batch: Any) -> Tensor:
    """Clone the decisions that returned more than the mean (Liao et al., 2024), in place of PPO."""
    return -_mean_where(batch.log_prob, batch.returns > batch.returns.mean())


class LucySKG(nn.Module):
    """The two heads of Lucy-SKG (Moschopoulos et al., 2023).

    One rebuilds the observation from the latent. The other is an LSTM over a seat's last 20
    latents, which says whether the reward that follows is negative, near zero or positive.
    """

    WINDOW, NEAR_ZERO = 20, 0.01

    def __init__(self, spec: Spec, size: int) -> None:
        super().__init__()
        self.decoder = _head(size, size, spec.features)
        self.lstm, self.sign = nn.LSTM(size, 32), nn.Linear(32, 3)

    def forward(self, batch: Any) -> dict[str, Tensor]:
        few = batch[:: self.WINDOW]  # whose windows then cost as much as the batch
        window = few.shifted(*range(1 - self.WINDOW, 1)).latent  # zero before a game's start
        states, _ = self.lstm(window.view(self.WINDOW, len(few), -1))
        signs = 1 + (few.reward > self.NEAR_ZERO).long() - (few.reward < -self.NEAR_ZERO).long()
        return {
            "reconstruction": functional.smooth_l1_loss(self.decoder(batch.latent), batch.features),
            "reward_prediction": functional.cross_entropy(self.sign(states[-1]), signs),
        }


class MapoLSO(nn.Module):
    """The latent-space losses of MAPO-LSO (Huh and Mohapatra, 2024).

    Transition dynamics: a GRU steps the latent through the team's actions, and predicts the
    observations, rewards and endings. Self-prediction: a seat's latent is recovered from its
    teammates', and the next latent from the actions, both by InfoNCE against a slow copy of the
    network; and the action is recovered from two successive latents.
    """

    target_rate = 0.01
    HORIZON, ROWS, TEMPERATURE = 3, 256, 0.1

    def __init__(self, spec: Spec, size: int) -> None:
        super().__init__()
        self.actions, count = spec.actions, spec.actions.count
        self.dynamics, self.decoder = nn.GRUCell(2 * count, size), _head(size, size, spec.features)
        self.reward_and_end, self.inverse = _head(size, size, 2), _head(2 * size, size, count)
        self.unmask, self.project = _head(size, size, size), _head(size, size, size)

    def forward(self, batch: Any) -> dict[str, Tensor]:
        now = first = batch[:: -(-len(batch) // self.ROWS)]
        state, dynamics, forward = now.latent, [], []
        for _ in range(self.HORIZON):
            mates, later = now.teammates(), now.shifted(1)
            actions = self._encoded(now), self._pooled(self._encoded(mates), mates, len(now))
            state = self.dynamics(torch.cat(actions, 1), state)
            reward, end = self.reward_and_end(state).T
            ends = functional.binary_cross_entropy_with_logits(
                end, now.ended.float(), reduction="none"
            )
            seen = functional.smooth_l1_loss(self.decoder(state), later.features, reduction="none")
            known = now.ended | later.valid  # or else the rollout has ended first
            dynamics.append(_mean_where((reward - now.reward) ** 2 + ends, known & now.valid))
            dynamics.append(_mean_where(seen.mean(1), later.valid))
            forward.append(self._contrast(self.project(state), later.target_latent, later.valid))
            now = later
        mates, later = first.teammates(), first.shifted(1)
        guessed = self.inverse(torch.cat([first.latent, later.latent], 1))
        recovered = self.unmask(self._pooled(mates.latent, mates, len(first)))
        has_mates = mates.valid.view(-1, len(first)).any(0)
        return {
            "dynamics": torch.stack(dynamics).sum() / self.HORIZON,
            "forward_prediction": torch.stack(forward).mean(),
            "inverse_prediction": _mean_where(
                (guessed - self._encoded(first)).square().sum(1), later.valid
            ),
            "masked_prediction": self._contrast(recovered, first.target_latent, has_mates),
        }

    def _encoded(self, batch: Any) -> Tensor:
        """Return the actions as [batch, actions]: their numbers, or a 1 for each option chosen."""
        action: Tensor = batch.action
        if isinstance(self.actions, Continuous):
            return action.float()
        options = action.view(len(batch), -1) + action.new_tensor(self.actions.bounds[:-1])
        return torch.zeros_like(batch.mask, dtype=torch.float32).scatter(1, options, 1)

    @staticmethod
    def _pooled(values: Tensor, mates: Any, rows: int) -> Tensor:
        """Return the mean [rows, size] over each decision's teammates of [seats * rows, size]."""
        valid = mates.valid.view(-1, rows, 1)
        pooled: Tensor = (values.view(len(valid), rows, -1) * valid).sum(0) / valid.sum(0).clamp(
            min=1
        )
        return pooled

    def _contrast(self, guesses: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
        """Return InfoNCE: the loss of picking each guess's own target from among the batch's."""
        likeness = functional.normalize(guesses) @ functional.normalize(targets).T
        log_probs = (likeness / self.TEMPERATURE).masked_fill(~valid, -1e4).log_softmax(1)
        return _mean_where(-log_probs.diagonal(), valid)


LOSSES: dict[str, Any] = {
    "filtered_cloning": filtered_cloning,
    "lucy_skg": LucySKG,
    "mapo_lso": MapoLSO,
}
