"""A traced module gives what torch gives."""

import numpy as np
import pytest
import torch
from torch import nn

import arena
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.networks import build_network
from arena_agents.networks.steps import run_program
from arena_agents.networks.tracing import trace

pytestmark = pytest.mark.slow
run_once = arena.Kernel(lambda _, program: run_program(program))


class Varied(nn.Module):
    def __init__(self):
        super().__init__()
        self.planes = nn.Sequential(
            nn.Conv2d(2, 4, (3, 2), padding=(2, 1), dilation=(2, 1), stride=(1, 2), groups=2),
            nn.BatchNorm2d(4),
            nn.GELU(),
            nn.MaxPool2d(2, padding=1),
            nn.ELU(),
            nn.AvgPool2d(2, 1),
            nn.Flatten(2),
            nn.Conv1d(4, 4, 3, padding=1),
            nn.SiLU(),
        )
        self.attention = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.cell, self.last = nn.GRUCell(4, 3), nn.Sequential(nn.LeakyReLU(), nn.Hardtanh(0, 0.4))
        self.planes[1].running_mean += 0.3

    def forward(self, features):
        tokens = self.attention(self.planes(features.view(1, 2, 6, 7)).transpose(1, 2))
        state = self.cell(tokens.mean(1), features[:, :3].sin().abs())
        return torch.cat([self.last(state), state.masked_fill(state > 0, 2).softmax(1)], 1)


def built_in(network):
    spec = arena.load_game("connect4").spec
    module = build_network(spec, AlphaZero(network=network, width=16, depth=2), 0).module
    for parameter in module.parameters():
        parameter.data = parameter.data.contiguous() + 0.1 * torch.randn_like(parameter)
    return module


@pytest.mark.parametrize("network", ["resnet", "mobilenet", None])
def test_a_program_gives_the_outputs_of_its_module(network):
    torch.manual_seed(0)
    module = built_in(network) if network else Varied()
    program = trace(module, [84])
    for features in torch.randn(3, 1, 84):
        program.memory[0, :84] = features[0]
        run_once(1, program)
        wanted = module(features)[0].detach().numpy()
        np.testing.assert_allclose(program.memory[0, program.outputs], wanted, 1e-4, 1e-4)


def test_an_operation_that_it_lacks_is_named():
    class Sorts(nn.Module):
        def forward(self, features):
            return features.cumsum(1)

    with pytest.raises(arena.ArenaError, match="uses torch's `cumsum`"):
        trace(Sorts(), [4])
