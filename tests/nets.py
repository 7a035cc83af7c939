"""Networks, losses and players as a researcher writes them."""

import torch
from torch import nn

import arena


class Normed(nn.Module):
    """Has all that a flat vector of float32 weights would lose."""

    def __init__(self, spec, outputs):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.LazyLinear(16),
            nn.BatchNorm1d(16),
            nn.Tanh(),
            nn.Dropout(0.1),
            nn.LayerNorm(16),
            nn.Linear(16, outputs),
        )
        self.frozen = nn.Parameter(torch.full((outputs,), 0.5), requires_grad=False)
        self.gain, self.unused = nn.Parameter(torch.tensor(0.1)), nn.Linear(2, 2)
        self.register_buffer("floor", torch.full((outputs,), -torch.inf))
        self.shape = spec.observation.shape

    def forward(self, observation):
        assert (observation.shape[1:], observation.dtype) == (self.shape, torch.float32)
        return self.gain * self.layers(observation).maximum(self.floor) * self.frozen


def plain(spec, outputs):
    return nn.Sequential(
        nn.Flatten(), nn.Linear(spec.features, 8), nn.Tanh(), nn.Linear(8, outputs)
    )


def too_narrow(spec, outputs):
    return plain(spec, outputs - 1)


class ForeseesReward(nn.Module):
    def __init__(self, spec, size):
        super().__init__()
        self.head = nn.Linear(size, 1)

    def forward(self, batch):
        return {"foresight": (self.head(batch.latent)[:, 0] - batch.reward).square().mean()}


def clipped_ppo(batch):
    ratio = (batch.log_prob - batch.old_log_prob).exp()
    gain = torch.min(ratio * batch.advantage, ratio.clamp(0.8, 1.2) * batch.advantage)
    return (-gain - 0.05 * batch.entropy + (batch.value - batch.returns) ** 2 / 2).mean()


def no_scalar(batch):
    return batch.value


def leftmost(observation, mask):
    return int(mask.argmax())


@arena.hookimpl
def register_networks(register):
    register("normed", Normed)
