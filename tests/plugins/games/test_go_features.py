"""Go's features, reward term and auxiliary targets, against flood fills by SciPy."""

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, label

import arena
from arena.engine.kernel import interpreting_rules
from arena.engine.sampling import random_actions
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena_agents.ppo.agent import PPO
from tests.support import ask, position

SIZE, KOMI = 5, 2.5
GAME = arena.load_game("go", size=SIZE, komi=KOMI, features=True)


def liberties(stones, empty):
    groups, count = label(stones)
    counts = [(binary_dilation(groups == k) & empty).sum() for k in range(1, count + 1)]
    return np.array([0, *counts])[groups]


def ownership(own, other):
    empty = ~(own | other)
    reach = [binary_dilation(stones, iterations=0, mask=empty) for stones in (own, other)]
    return reach[0].astype(int) - reach[1]


@pytest.mark.parametrize("seed", range(3))
def test_every_position_of_a_random_game(seed):
    env, played = arena.make_env(GAME, 1, interpret=True), [SIZE**2] * 2
    env.reset(seed, numbers=np.arange(1))
    while env.acting.any():
        mover, everyone = env.acting[0].argmax(), env.observe_all()[0]
        for seat, (planes, flags) in enumerate(everyone):
            own, other = planes[:2].astype(bool)
            empty, komi = ~(own | other), KOMI if seat else -KOMI
            counts = [liberties(stones, empty) == k for stones in (own, other) for k in (1, 2, 3)]
            forbidden = empty & ~env.masks[0, mover, :-1].reshape(SIZE, SIZE)
            moves = np.eye(SIZE**2 + 1)[played[:-3:-1], :-1].reshape(2, SIZE, SIZE)
            np.testing.assert_array_equal(planes[2:], [*counts, forbidden, *moves])
            owners, targets = ownership(own, other), np.zeros(SIZE**2 + 1, np.float32)
            assert flags[3:].tolist() == [owners.sum() + komi > 0, *(komi > np.arange(-15, 16, 2))]
            GAME.auxiliary(env.state(0), seat, targets)
            np.testing.assert_allclose(targets, [*owners.ravel(), owners.mean()], atol=1e-6)
        played.append(random_actions(env)[0])
        env.step(np.full((1, 2), played[-1]))
        assert env.over[0] or not env.terms.any()
    margin = (ownership(*env.observe_all()[0, 0]["stones"][:2].astype(bool)).sum() - KOMI) / SIZE**2
    np.testing.assert_allclose(env.terms[0, :, 0], [margin, -margin], atol=1e-6)


def test_the_symmetries_turn_every_plane():
    spec, moves = GAME.spec, [1, 0, 12, 6, 5]  # the last captures

    def seen(line):
        env = arena.make_env(GAME, 1, interpret=True)
        env.reset(0)
        for move in line:
            env.step(np.full((1, 2), move))
        return spec.flatten(env.observations[:, 1])[0]

    for symmetry in spec.symmetries:
        turned = np.argsort(symmetry.actions)[moves]
        np.testing.assert_array_equal(seen(turned), seen(moves)[symmetry.features])


@pytest.mark.parametrize("features", [False, True])
def test_a_snapshot_plays_with_or_without_the_option(features, tmp_path):
    own, other = (arena.load_game("go", size=SIZE, features=f) for f in (features, not features))
    part = Part(agent="ppo", settings={}, weights=PPO().learner(own, 0).weights())
    snapshot = Snapshot(game=identify(own.spec), interface=outline(own.spec), parts=[part])
    (path := tmp_path / "snapshot").write_bytes(snapshot.to_bytes())
    with interpreting_rules():
        found = [
            ask(arena.load_player(game, path), position(game, [1, 0, 7])) for game in (own, other)
        ]
    np.testing.assert_array_equal(*(each.probabilities for each in found))
    with pytest.raises(arena.ArenaError, match="was trained on a game with observation"):
        arena.load_player("go,size=7", path)
