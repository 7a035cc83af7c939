"""A network and a loss of the user's own, through every learner and command."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import arena
import arena_league
from arena.formats.packing import pack, unpack
from arena.play.training import LiveContext
from arena.plugins.loading import build
from arena.plugins.registry import registry
from arena_agents.networks import build_network
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.extra_loss import Batch, decisions_of
from tests import nets, toys
from tests.league.runs import RUN, contents
from tests.plugins.agents.test_ppo import train
from tests.support import ask, position

NETS = "nets.py"
SMALL = {"num_envs": 16, "rollout": 128, "minibatch": 64}
AGENTS = sorted(registry().entries["agent"])


@pytest.fixture(autouse=True)
def _nets(_own_folder_and_registry):
    shutil.copy(nets.__file__, NETS)
    arena.load_plugin(NETS)


def test_a_module_computes_what_its_author_wrote_and_keeps_its_own_first_weights():
    spec = arena.load_game("tictactoe").spec
    seen = np.random.default_rng(0).integers(2, size=(5, *spec.observation.shape), dtype="u1")
    for name in ("plain", "Normed"):
        torch.manual_seed(7)
        own = getattr(nets, name)(spec, 10).eval()
        expected = own(torch.from_numpy(seen).float()).detach()
        network = build_network(spec, PPO(network=f"{NETS}:{name}"), 7)
        np.testing.assert_array_equal(network.predict(spec.flatten(seen)), expected)
    assert (network.weights()["net.layers.5.weight"] == 1).all()


def test_named_observations_come_as_a_dict():
    parts, seen = arena.named_parts(hand=2, board=(1, 3)), []
    spec = arena.Spec(
        name="two",
        seats=arena.rivals(1),
        observation=parts,
        actions=arena.Discrete(1),
        step_limit=1,
    )

    class Reader(torch.nn.Linear):
        def forward(self, observation):
            seen.append({name: part.tolist() for name, part in observation.items()})
            return super().forward(observation["hand"])

    name = registry().add_object("network", "reader", lambda spec, outputs: Reader(2, outputs))
    build_network(spec, PPO(network=name), 0).predict(np.arange(5)[None])
    assert seen[-1] == {"hand": [[0, 1]], "board": [[[2, 3, 4]]]}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.slow) if n == "value" else n for n in AGENTS]
)
def test_every_learner_trains_it_restores_it_and_plays_it(name):
    game = arena.load_game("rps" if name == "loqa" else "tictactoe")
    sizes = {"children": 4, "parents": 2, "games": 4} if name == "ga" else SMALL
    agent = build("agent", name, sizes | {"network": "normed"}, arena.Agent)
    learner, twin = agent.learner(game, 0), agent.learner(game, 1)
    first, unfinished = learner.weights(), train(game, learner, 512)
    saved = unpack("test", pack("test", [learner.save(), unfinished]), "test")
    twin.restore(saved[0])
    before = torch.random.get_rng_state()
    train(game, learner, 256, seed=1, unfinished=unfinished)
    train(game, twin, 256, seed=1, unfinished=saved[1])
    assert pack("test", twin.save()) == pack("test", learner.save())
    assert torch.equal(before, torch.random.get_rng_state())

    last = learner.weights()
    moved = {key for key in first if not np.array_equal(first[key], last[key])}
    assert {"net.gain", "net.layers.1.weight"} <= moved
    assert "net.frozen" not in moved
    assert ("net.layers.2.running_mean" in moved) == (name != "ga")  # which never backpropagates

    # In play it is in evaluation mode, so a row's answer depends on no other row and on no dropout.
    player = agent.player(last)(game, simulations=0)
    alone, together = (ask(player, position(game, [], copies=n)).probabilities for n in (1, 5))
    np.testing.assert_allclose(together[:1], alone[:1], atol=1e-4)


@pytest.mark.slow
def test_a_run_needs_its_file_named_and_then_resumes_exports_and_plays(cli):
    Path(NETS).write_text(Path(NETS).read_text() + "\nopen('ran', 'w').close()\n")
    own = [f"--set=members.main.agent={{name='ppo',network='{NETS}:Normed'}}"]
    own += ["--set=members.mine.kind=anchor", f"--set=members.mine.player={NETS}:leftmost"]
    cli(*RUN, *own, "--rounds=2", "--out=whole", "--workers=2")
    cli(*RUN, *own, "--rounds=1", "--out=parts")
    Path("ran").unlink()
    for command in (
        ["league", "resume", "parts", "--rounds=2"],
        ["match", "tictactoe", "parts", "random"],
        ["export", "parts", "--out=best.onnx"],
        ["league", "run", "--from=parts"],
    ):
        assert "arena --plugin nets.py" in cli.error(*command)
    cli("export", "parts", "--out=best.msgpack")
    assert "--plugin nets.py" in cli.error("match", "tictactoe", "best.msgpack", "random")
    assert not Path("ran").exists()

    Path("moved").mkdir()
    plugin = "--plugin", Path(NETS).rename("moved/nets.py")
    cli(*plugin, "league", "resume", "parts", "--rounds=2")
    assert contents("parts") == contents("whole")
    cli(*plugin, "export", "parts", "--out=best.onnx")
    Path("lines").write_text("start\n4 0")
    ours = cli.json(*plugin, "analyze", "tictactoe", "parts", "lines")["positions"]
    theirs = cli.json("analyze", "tictactoe", "best.onnx", "lines")["positions"]
    for key in ("probabilities", "value", "action"):
        np.testing.assert_allclose(*([e[key] for e in each] for each in (ours, theirs)), atol=1e-5)
    said = {each.key: each.value for each in onnx.load("best.onnx").metadata_props}
    assert (said["game"], said["action_names"][:7]) == ("tictactoe", '["0", "')
    assert '"observation": {"dtype": "uint8", "shape": [2, 3, 3]}' in said["inputs"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("network=nets.py:Normd", "Did you mean 'Normed'"),
        ("network=lost.py:Net", "no file lost.py"),
        ("network=mpl", "Did you mean 'mlp'"),
        ("network=nets.py:too_narrow", "[3, 10] for a batch of 3 here, and not a [3, 9]"),
        ("network=nets.py:leftmost", "It is made as Net(spec, outputs)"),
        ("loss=nets.py:no_scalar", "must return a scalar"),
        ("loss=lucy", "Did you mean 'lucy_skg'"),
    ],
)
def test_mistakes_are_named(cli, setting, message):
    own = "--set=method=self_play", "--set=agent=ppo", f"--set=agent.{setting}", "--steps=2e4"
    assert message in cli.error("league", "run", "tictactoe", *own)


def test_a_shared_network_reaches_members_with_agents_of_their_own():
    members = {"main": {"kind": "main", "agent": {"name": "dqn", **SMALL}}}
    scenario = {"game": "tictactoe", "agent": {"network": nets.plain}, "members": members}
    arena_league.run(scenario, out="run", steps=128)
    assert "net.1.weight" in registry().find("opponent", "run").parts[0].weights
    assert scenario["agent"]["network"] is nets.plain


def trained(game, steps=512, **settings):
    learner = PPO(**SMALL, width=16, entropy=0.05, **settings).learner(game, 0)
    lineups = {("me",) * len(game.spec.seats): 1}
    return learner, learner.train(
        LiveContext(game, "me", learner, {}, lineups, steps=steps, seed=0)
    )


def test_a_loss_in_torch_can_replace_the_kernels_and_gives_the_same_steps():
    game = arena.load_game("tictactoe")
    kernel, _ = trained(game, steps=256)
    autograd, _ = trained(game, steps=256, loss=f"{NETS}:clipped_ppo", ppo_weight=0.0)
    first = PPO(width=16).learner(game, 0).weights()
    for name, weights in kernel.weights().items():
        assert abs(weights - first[name]).max() > 1e-3
        np.testing.assert_allclose(autograd.weights()[name], weights, atol=2e-5)


@pytest.mark.parametrize("loss", [f"{NETS}:ForeseesReward", "lucy_skg", "mapo_lso"])
@pytest.mark.parametrize("recurrent", [False, True])
def test_an_auxiliary_loss_shapes_the_network_unless_its_weight_is_zero(loss, recurrent):
    game = toys.counting(paid=True)
    plain, _ = trained(game, recurrent=recurrent)
    idle, _ = trained(game, recurrent=recurrent, loss=loss, loss_weight=0.0)
    shaped, metrics = trained(game, recurrent=recurrent, loss=loss)
    assert pack("test", idle.weights()) == pack("test", plain.weights())
    assert pack("test", shaped.weights()) != pack("test", plain.weights())
    own = metrics.keys() - {"entropy", "kl", "clipped", "value_loss", "explained_variance"}
    assert len(own) == {"lucy_skg": 2, "mapo_lso": 4}.get(loss, 1)
    assert all(metrics[name] > 0 for name in own)

    twin = PPO(**SMALL, width=16, entropy=0.05, recurrent=recurrent, loss=loss).learner(game, 1)
    twin.restore(unpack("test", pack("test", shaped.save()), "test"))
    assert pack("test", twin.save()) == pack("test", shaped.save())


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["lucy_skg", "mapo_lso"])
def test_the_built_in_losses_fall_and_the_latent_does_not_collapse(loss):
    game = arena.load_game("tictactoe")
    _, early = trained(game, loss=loss)
    learner, _ = trained(game, steps=8192, loss=loss, learning_rate=5e-3)
    late = learner.train(LiveContext(game, "me", learner, {}, {("me",) * 2: 1}, steps=512, seed=1))
    name = {"lucy_skg": "reconstruction", "mapo_lso": "dynamics"}[loss]
    assert late[name] < 0.85 * early[name]
    positions = torch.randint(2, (64, 18), generator=torch.Generator().manual_seed(0))
    assert learner._network.trace(positions, None).latent.std(0).mean() > 0.05


def test_a_window_never_crosses_a_games_end_and_teammates_are_those_of_the_same_step():
    row = np.array([[-1] * 4, [0, 1, 2, -1], [3, 4, -1, 5], [6, -1, 7, -1]], np.int32)[:, None]
    ended = np.zeros(row.shape, bool)
    ended[2] = True
    zeros, spec = np.zeros(row.shape, np.float32), toys.counting().spec
    rollout = arena.Rollout(
        observation=np.zeros(8, spec.observation),
        **dict.fromkeys(("mask", "played", "outcomes"), np.zeros(8)),
        action=np.arange(8),
        extras={"probs": np.zeros(8)},
        **dict.fromkeys(("values", "rewards", "final_values"), zeros),
        row=row,
        ended=ended,
    )
    decisions = decisions_of(spec, rollout, np.zeros(8), np.zeros(8))
    batch = Batch(spec, decisions, torch.tensor([0, 3, 6]), None, None)

    def rows(found):
        return found.action.where(found.valid, -1).view(-1, 3).tolist()

    assert rows(batch.shifted(-1, 0, 1, 2)) == [[-1, 0, -1], [0, 3, 6], [3, -1, -1], [-1] * 3]
    assert rows(batch.teammates()) == [[-1] * 3, [1, 4, -1], [-1] * 3, [-1] * 3]
