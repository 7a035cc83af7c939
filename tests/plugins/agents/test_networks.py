import copy

import numpy as np
import onnxruntime
import pytest
import torch

from arena import ArenaError, Discrete, Spec, rivals
from arena.engine.cpu import using_threads
from arena.formats.snapshot import Snapshot, identify, outline
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.networks import Network, build_network
from arena_agents.networks.fused import FusedMLP
from arena_agents.networks.modules import mlp
from arena_agents.optimisers import Adam, Soap
from arena_agents.ppo.agent import PPO
from arena_agents.scaling import input_scaling
from tests import toys


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("sizes", "rows"),
    [((84, 128, 2, 8), 500), ((1, 1, 1, 1), 1), ((16, 100, 3, 17), 193), ((47, 80, 1, 70), 7)],
)
@pytest.mark.parametrize("density", [1, 0.1])
def test_the_fused_mlp_matches_torch(sizes, rows, threads, density):
    torch.manual_seed(0)
    module, generator = mlp(*sizes), np.random.default_rng(0)
    for layer in module[:-1:2]:
        layer.bias.data -= 0.1 * (density < 1)  # which silences most of the units
    plain, fused = Network(copy.deepcopy(module)), FusedMLP(module)
    features = generator.normal(size=(rows + 5, sizes[0])).astype(np.float32)
    features *= generator.random(features.shape) < density
    with using_threads(threads):
        for count in (rows, rows // 2 + 1):  # the second pass meets what the first left behind
            picked = generator.permutation(rows)[:count]
            grads = generator.normal(size=(count, sizes[-1])).astype(np.float32)
            np.testing.assert_allclose(fused.predict(features), plain.predict(features), atol=1e-5)
            outputs = [each.forward(features, picked) for each in (fused, plain)]
            np.testing.assert_allclose(*outputs, atol=1e-5)
            ours, theirs = fused.backward(grads), plain.backward(grads)
            torch.testing.assert_close(fused.views(ours), plain.views(theirs), atol=1e-4, rtol=1e-4)
            torch.testing.assert_close(ours.norm(), theirs.norm())  # none in the padding


def test_the_fused_mlp_gives_each_row_the_same_bits_in_any_batch():
    fused = FusedMLP(mlp(9, 64, 2, 3))
    features = np.random.default_rng(0).integers(2, size=(300, 9), dtype=np.uint8)
    features[123:125, 2:] = 0  # alone they take the sparse product, and among the rest the dense
    assert np.array_equal(fused.predict(features)[123:125], fused.predict(features[123:125]))


@pytest.mark.parametrize(
    ("board", "channels_last", "actions", "settings"),
    [
        ((3, 4, 5), False, 43, {"width": 48, "depth": 2}),
        ((3, 2, 4), True, 6 * 17, {"width": 16, "depth": 1, "action_layout": "cell"}),
        ((1, 1, 1), False, 20, {"width": 32, "depth": 3, "action_layout": "none"}),
    ],
)
def test_the_fused_mobilenet_matches_torch(board, channels_last, actions, settings):
    spec = board_spec(board, actions, channels_last=channels_last)
    fused = build_network(spec, PPO(network="mobilenet", **settings), 0)
    generator = np.random.default_rng(0)
    fused.vector += torch.tensor(generator.normal(0, 0.1, len(fused.vector)))
    plain = Network(copy.deepcopy(fused.module))
    features = generator.integers(3, size=(9, spec.features), dtype="u1")
    for threads, rows in ((2, np.array([8, 0, 3, 3, 5])), (1, np.arange(9))):
        grads = generator.normal(size=(len(rows), actions + 1)).astype(np.float32)
        with using_threads(threads):
            outputs = [each.forward(features, rows) for each in (fused, plain)]
            ours, theirs = fused.backward(grads), plain.backward(grads)
        np.testing.assert_allclose(*outputs, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_a_mobilenet_exports_to_onnx():
    spec = board_spec((2, 3, 4), 13, auxiliary_targets=13)
    agent = AlphaZero(network="mobilenet", width=16, auxiliary_weight=1)
    network, generator = build_network(spec, agent, 0), np.random.default_rng(0)
    network.vector += torch.tensor(generator.normal(0, 0.1, len(network.vector)))
    stored = Snapshot(game=identify(spec), interface=outline(spec), parts=[]).spec()
    session = onnxruntime.InferenceSession(agent.to_onnx(stored, network.weights()))
    seen = {
        name: generator.integers(2, size=(5, *part.shape), dtype="u1")
        for name, part in spec.observed.items()
    }
    probabilities, values = session.run(None, seen | {"mask": np.ones((5, 13), bool)})
    outputs = torch.tensor(network.predict(spec.flatten(seen)))
    np.testing.assert_allclose(probabilities, outputs[:, :13].softmax(1), atol=1e-4)
    np.testing.assert_allclose(values, outputs[:, 13].tanh(), atol=1e-4)


def board_spec(board, actions, **traits):
    observation = np.dtype([("clock", "u1", (2,)), ("planes", "u1", board), ("turn", "u1", (1,))])
    return Spec(
        name="toy",
        seats=rivals(2),
        observation=observation,
        actions=Discrete(actions),
        step_limit=1,
        **traits,
    )


@pytest.mark.parametrize(("layout", "shape", "axis"), [("plane", (2, 49), 0), ("cell", (49, 2), 1)])
def test_a_stone_moves_the_logits_of_the_cells_around_it(layout, shape, axis):
    config = PPO(network="mobilenet", width=16, depth=1, action_layout=layout)
    network, features = build_network(board_spec((1, 7, 7), 99), config, 0), np.zeros((2, 52), "u1")
    features[1, 2 + 7 * 1 + 5] = 1
    empty, with_stone = network.predict(features)[:, :98]
    moved = (empty != with_stone).reshape(shape).any(axis).reshape(7, 7)
    assert np.array_equal(moved, np.pad(np.ones((4, 4)), ((0, 3), (3, 0))))


def test_a_resnet_uses_features_beside_its_planes():
    observation = np.dtype(
        [("clock", "f4", (1,)), ("planes", "u1", (2, 3, 3)), ("turn", "u1", (1,))]
    )
    spec = Spec(
        name="toy", seats=rivals(2), observation=observation, actions=Discrete(4), step_limit=1
    )
    network = build_network(spec, PPO(network="resnet", width=8, depth=1), 0)
    outputs = network.predict(np.eye(21, 20, dtype=np.float32))
    assert len({row.tobytes() for row in outputs}) == 21
    with pytest.raises(ArenaError, match="do not fit"):
        build_network(spec, PPO(), network.weights())


def test_adam_matches_torch():
    torch.manual_seed(0)
    network = Network(torch.nn.Linear(99, 50))
    theirs = network.vector.clone().requires_grad_()
    optimiser = Adam(network, max_norm=50, weight_decay=0.1)
    reference = torch.optim.AdamW([theirs], lr=0.01, weight_decay=0.1)
    for scale in (0.1, 3, 1, 0.01, 2):
        theirs.grad = scale * torch.randn(5000)
        optimiser.step(theirs.grad.clone(), 0.01)
        torch.nn.utils.clip_grad_norm_([theirs], 50)
        reference.step()
    torch.testing.assert_close(network.vector, theirs.detach())
    with pytest.raises(ArenaError, match="NaN"):
        optimiser.step(torch.full((5000,), torch.nan), 0.01)


def test_soap_solves_a_skewed_problem_that_holds_adam_back():
    def error_left(kind):
        generator = np.random.default_rng(0)
        rotation = np.linalg.qr(generator.normal(size=(12, 12)))[0]
        inputs = (generator.normal(size=(256, 12)) * np.logspace(0, -2, 12) @ rotation).astype("f4")
        targets = inputs @ generator.normal(size=(12, 4)).astype("f4")
        network = Network(torch.nn.Linear(12, 4, bias=False))
        optimiser = kind(network, max_norm=100, weight_decay=0)
        network.vector.zero_()
        for step in range(200):
            errors = network.forward(inputs, np.arange(256)) - targets
            optimiser.step(network.backward(errors / 256), 0.1 * (1 - step / 200))
        return np.square(errors).mean()

    assert error_left(Soap) < error_left(Adam) / 100


def test_features_are_standardised_by_random_play_and_flags_are_left():
    shift, scale = input_scaling(toys.endless(5))  # the count of moves: 0 to 4, equally often
    assert (shift.item(), scale.item()) == pytest.approx((2, 2**-0.5))
    shift, scale = input_scaling(toys.hide_and_seek())
    assert (shift.tolist(), scale.tolist()) == ([0], [1])


def test_stored_weights_keep_their_scaling_and_the_fused_mlp_applies_it():
    game, config = toys.endless(5), PPO(scale_inputs=True, width=8)
    network = build_network(game.spec, config, config.learner(game, 0).weights())
    unscaled = build_network(game.spec, PPO(width=8), 0)
    moves = np.arange(5, dtype=np.float32)[:, None]
    expected = unscaled.predict((moves - 2) / np.float32(2**0.5))
    np.testing.assert_allclose(network.predict(moves), expected, atol=1e-6)
    np.testing.assert_allclose(network.module(torch.tensor(moves)).detach(), expected, atol=1e-6)
