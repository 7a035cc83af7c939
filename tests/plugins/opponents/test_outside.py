"""Functions, torch modules and ONNX models as players."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena import ArenaError
from arena.plugins.registry import registry
from tests import nets, toys
from tests.support import ask, position

SMALL = {"num_envs": 16, "rollout": 64, "width": 8}


def record(game, player):
    return arena.match(game, {"me": player, "it": "random"}, games=60).players[0]


class Leftwards(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.noise = torch.nn.Linear(18, 9), torch.nn.Dropout(0.9)
        self.layer.weight.data[:], self.layer.bias.data[:] = 0, -torch.arange(9.0)

    def forward(self, observation):
        return self.noise(self.layer(observation.flatten(1)))


def write_model(path, shape=(1, 18), **options):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Leftwards().eval(), torch.zeros(shape), path, dynamo=False, **options)


def test_every_kind_of_player_plays_the_same_games():
    shutil.copy(nets.__file__, "my bots.py")
    write_model("fixed.onnx")
    write_model("free.onnx", (2, 2, 3, 3), input_names=["x"], dynamic_axes={"x": {0: "rows"}})
    module, expected = Leftwards(), record("tictactoe", toys.FirstLegal(None))
    for player in (nets.leftmost, "my bots.py:leftmost", module, "fixed.onnx", Path("free.onnx")):
        assert record("tictactoe", player) == expected
    assert module.noise.training
    assert arena.match("tictactoe", [nets.leftmost, module], games=2).players[0].name == "leftmost"


def test_a_functions_weights_are_sampled_from_the_games_own_keys():
    player = arena.load_player("tictactoe", lambda seen, mask: np.arange(9.0) * (np.arange(9) > 5))
    env = position("tictactoe", [8], copies=2000)
    assert np.bincount(ask(player, env).action) / 2000 == pytest.approx(
        [0] * 6 + [6 / 13, 7 / 13], abs=0.03
    )
    assert (ask(player, env).action == ask(player, env).action).all()


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (lambda seen: 0, r"must take \(observation, mask\)"),
        (lambda seen, mask: None, "must return an action of Discrete"),
        (lambda seen, mask: 0.5, "must return an action"),
        (lambda seen, mask: 0, "made an illegal move"),
        (lambda seen, mask: 1 // 0, r"ZeroDivisionError.*test_outside.py"),
        (Leftwards, "is a class"),
        (
            torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(18, 4)),
            "a number for each action",
        ),
        ("lost.onnx", "Cannot read lost.onnx"),
        ("text.onnx", "not a whole ONNX model"),
    ],
)
def test_a_faulty_player_is_named(player, message):
    Path("text.onnx").write_text("text")
    with pytest.raises(ArenaError, match=message):
        record("tictactoe", player)


def test_a_model_for_another_game_is_refused():
    write_model("model.onnx")
    with pytest.raises(ArenaError, match=r"does not fit 'connect4', which observes .*\[2, 6, 7\]"):
        record("connect4", "model.onnx")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent"),
    [("kuhn", {"recurrent": True}), ("kuhn", {"name": "dqn"}), ("air_hockey", {"name": "sac"})],
)
def test_an_export_plays_as_its_snapshot_does(game, agent):
    settings = {"method": "self_play", "agent": SMALL | agent, "evaluation.games": 2}
    arena_league.run(game, out="run", steps=256, settings=settings | {"evaluation.replays": 0})
    arena.export("run", "run.onnx")
    greedy = ",temperature=0" * (game == "air_hockey")
    own, exported = (record(game, name + greedy).mean_return for name in ("run", "run.onnx"))
    assert exported == pytest.approx(own, abs=0.1 if greedy else 0)
    with pytest.raises(ArenaError, match=f"trained on '{game}'"):
        record("leduc", "run.onnx")


@pytest.mark.slow
def test_they_are_anchors_and_a_resumed_run_asks_only_for_what_it_could_not_keep():
    write_model("model.onnx")
    players = {"file": "model.onnx", "function": nets.leftmost, "module": Leftwards()}
    members = {name: {"kind": "anchor", "player": each} for name, each in players.items()}
    members["main"] = {"kind": "main", "agent": SMALL, "steps": 64, "targets": ["anchors"]}
    scenario = {"game": "tictactoe", "members": members, "threads": 1}
    table = arena_league.run(scenario, out="run", rounds=1, workers=2)
    assert all(m.games and m.elo > 0 for m in table.members if m.name in players)

    Path("model.onnx").unlink()
    registry.cache_clear()
    with pytest.raises(ArenaError, match=r"the player 'function' .* Pass it again"):
        arena_league.resume("run", rounds=2)
    again = {f"members.{name}.player": players[name] for name in ("function", "module")}
    assert arena_league.resume("run", rounds=2, settings=again).rounds == 2
