"""SAC's update: the critics, then the policy, then the weight `alpha` of the entropy.

    target      = reward + discount * E[min of the target critics' Q(s', a') - alpha * log pi(a')]
    policy loss = E[alpha * log pi(a) - min of the critics' Q(s, a)]

A continuous action is `tanh` of one Gaussian sample, through which the gradient passes. Over
discrete actions the expectations are exact, and so is the best policy, `softmax(Q / alpha)`. The
policy is then fitted to that by cross-entropy, whose gradient does not vanish when it is sure.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from arena import AnyGame, Continuous, Spec
from arena_agents.config import scheduled
from arena_agents.distributions import LOG_ROOT_TAU, gaussian, log_softmax
from arena_agents.networks import as_network, build_body
from arena_agents.networks.modules import mlp
from arena_agents.optimisers import Adam
from arena_agents.policies import Evaluator, NetworkPolicy
from arena_agents.replay import Columns, ReplayLearner
from arena_agents.sac.config import SACConfig
from arena_agents.scaling import input_scaling

FIRST_ALPHA, ALPHA_RATE, LOG_ALPHA_RANGE = 0.01, 0.005, (-12.0, 2.0)
STD_RATE, MIN_STD = 0.005, 1e-3  # of the critics' standard deviations' moving average, and floor


class Critics(nn.Module):
    """Gives two critics' means and standard deviations, each [2, rows, actions].

    A continuous action is an input, and then the last axis has length 1.
    """

    def __init__(self, spec: Spec, config: SACConfig) -> None:
        super().__init__()
        width, count = config.width, spec.actions.count
        continuous = isinstance(spec.actions, Continuous)
        outputs = width if continuous else 2 * count
        self.bodies = nn.ModuleList(build_body(spec, config, outputs) for _ in range(2))
        self.heads = nn.ModuleList(mlp(width + count, width, 1, 2) for _ in range(2 * continuous))

    def encode(self, features: Tensor) -> list[Tensor]:
        """Return the part of each critic's work that does not depend on the action."""
        return [body(features.float()) for body in self.bodies]

    def forward(self, encoded: list[Tensor], action: Tensor | None) -> tuple[Tensor, Tensor]:
        if action is not None:
            pairs = zip(self.heads, encoded, strict=True)
            encoded = [head(torch.cat([each, action], 1)) for head, each in pairs]
        means, raw = torch.stack(encoded).chunk(2, 2)
        return means, functional.softplus(raw) + MIN_STD


def choices(spec: Spec, outputs: Tensor, mask: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
    """Return what to take an expectation over: any sampled action, log-probabilities and weights.

    The last two are [rows, actions], or [rows, 1] for the one sample of a continuous action.
    """
    if not isinstance(spec.actions, Continuous):
        log_probs = log_softmax(spec, outputs, mask)
        return None, log_probs, log_probs.exp()
    means, log_stds = gaussian(spec, outputs)
    raw = means + log_stds.exp() * (noise := torch.randn_like(means))
    log_slopes = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))  # log(1 - tanh ** 2)
    log_probs = ((-(noise**2) / 2 - log_stds - LOG_ROOT_TAU - log_slopes) * mask).sum(1, True)
    return raw.tanh() * mask, log_probs, torch.ones_like(log_probs)


def distributional_loss(
    means: Tensor, stds: Tensor, targets: Tensor, samples: Tensor, usual_std: float
) -> Tensor:
    """Return a loss with DSAC-T's gradient. The first two are [2, rows], and the others [rows].

    The mean follows the expected target, and the spread follows the sampled one, clipped to three
    usual deviations. Scaling both by the usual variance makes the rewards' size not matter.
    """
    with torch.no_grad():
        weights = (usual_std**2 / (stds**2 + 0.1 * usual_std**2)).clamp(0.1, 10)
        misses = (samples - means).clamp(-3 * usual_std, 3 * usual_std)
        by_mean, by_std = targets - means, (misses**2 - stds**2) / (stds + 0.1 * usual_std)
    return -(weights * (by_mean * means + by_std * stds)).sum(0).mean()


class SACLearner(ReplayLearner):
    """Trains the policy's network, and two critics that snapshots do not hold."""

    _config: SACConfig

    def __init__(self, config: SACConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        spec = game.spec
        self.policy = NetworkPolicy(Evaluator(spec, config, self._network))
        self._critics, self._targets = (
            as_network(lambda: Critics(spec, config), seed + 1) for _ in "ct"
        )
        for each in (self._critics, self._targets) * (
            config.scale_inputs and config.network == "mlp"
        ):
            each.set_input_scaling(*input_scaling(game))
        self._targets.module.eval()
        self._critic_optimiser = Adam(
            self._critics, 10 * config.max_gradient_norm, config.weight_decay
        )
        self._log_alpha, self._usual_std = math.log(config.alpha or FIRST_ALPHA), 1.0

    def _update(self, batch: Columns, progress: float) -> dict[str, float]:
        config, alpha = self._config, self._config.alpha or math.exp(self._log_alpha)
        given = {name: torch.from_numpy(column) for name, column in batch.items()}
        critics: Any = self._critics.module
        continuous = isinstance(self._spec.actions, Continuous)

        # The critics' loss.
        targets, samples = self._critic_targets(batch, alpha)
        encoded = critics.encode(given["features"])
        means, stds = critics(encoded, given["action"].float() if continuous else None)
        taken = (slice(None), torch.arange(len(targets)), 0 if continuous else given["action"])
        errors = means[taken] - targets
        critic_loss = errors.square().sum(0).mean() / 2
        if config.distributional:
            self._usual_std += STD_RATE * (stds[taken].mean().item() - self._usual_std)
            critic_loss = distributional_loss(
                means[taken], stds[taken], targets, samples, self._usual_std
            )

        # The policy's. Its value output learns the soft value, for searches and truncated games.
        outputs = self._network.differentiable(batch["features"])
        action, log_probs, weights = choices(self._spec, outputs, given["mask"])
        values = critics([each.detach() for each in encoded], action)[0].amin(0)
        soft_values = (weights * (values - alpha * log_probs)).sum(1)
        value_errors = outputs[:, -1] - soft_values.detach()
        gains = soft_values
        if not continuous:
            best = (values.detach() / alpha).masked_fill(~given["mask"], -math.inf).softmax(1)
            gains = (best * log_probs).sum(1)
        self._descend((value_errors.square() / 2 - gains).mean(), outputs, progress)

        rate = scheduled(config.learning_rate, progress)
        self._critic_optimiser.step(self._critics.gradients(critic_loss)[0], rate)
        self._targets.follow(self._critics, config.target_rate)
        entropy, options = -(weights * log_probs).sum(1).mean().item(), given["mask"].sum(1).float()
        wanted = -options if continuous else config.entropy_share * options.log()
        step = ALPHA_RATE * max(-1.0, min(1.0, wanted.mean().item() - entropy))
        self._log_alpha = max(LOG_ALPHA_RANGE[0], min(LOG_ALPHA_RANGE[1], self._log_alpha + step))
        return {"q_loss": errors.square().mean().item(), "entropy": entropy, "alpha": alpha}

    @torch.no_grad()
    def _critic_targets(self, batch: Columns, alpha: float) -> tuple[Tensor, Tensor]:
        """Return each transition's expected target [rows], and one sampled from the critic."""
        targets: Any = self._targets.module
        features, mask, reward, goes_on = (
            torch.from_numpy(batch[name])
            for name in ("next_features", "next_mask", "reward", "goes_on")
        )
        outputs = torch.from_numpy(self._network.predict(batch["next_features"]))
        action, log_probs, weights = choices(self._spec, outputs, mask)
        means, stds = targets(targets.encode(features), action)
        values, lower = means.min(0)
        soft_values, discounts = values - alpha * log_probs, self._config.discount * goes_on
        expected = reward + discounts * (weights * soft_values).sum(1)
        if not self._config.distributional:
            return expected, expected
        drawn = soft_values + stds.gather(0, lower[None])[0] * torch.randn_like(values).clamp(-3, 3)
        return expected, reward + discounts * drawn.gather(1, weights.multinomial(1))[:, 0]

    def save_for_play(self) -> dict[str, Any]:
        return super().save_for_play() | {
            "critics": [self._critics.weights(), self._targets.weights()],
            "critic_optimiser": self._critic_optimiser.save(),
            "numbers": [self._log_alpha, self._usual_std],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        for each, weights in zip((self._critics, self._targets), saved["critics"], strict=True):
            each.load(weights)
        self._critic_optimiser.restore(saved["critic_optimiser"])
        self._log_alpha, self._usual_std = saved["numbers"]
