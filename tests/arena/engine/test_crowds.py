"""What crowds need of the engine: the neighbour grid, lives, and the limits."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import arena
from arena import (
    ArenaError,
    Discrete,
    Game,
    Spec,
    fill_grid,
    find_neighbours,
    neighbour_grid,
    rivals,
    uniform,
)
from arena.viewer.camera import Camera

POINTS, KEPT, RADIUS = 60, 5, 2.5


@dataclass
class Field:
    x: np.ndarray = field(default_factory=lambda: np.zeros(POINTS, np.float32))
    y: np.ndarray = field(default_factory=lambda: np.zeros(POINTS, np.float32))
    here: np.ndarray = field(default_factory=lambda: np.zeros(POINTS, np.int8))
    grid: np.void = field(default_factory=lambda: neighbour_grid(POINTS))


def scatter(state, rng):
    for point in range(POINTS):
        state.x[point], state.y[point] = 16 * uniform(rng) - 8, 16 * uniform(rng) - 8
        state.here[point] = uniform(rng) < 0.8
    fill_grid(state.grid, state.x, state.y, state.here, 0.3 + 4 * uniform(rng))


def look(state, seat, out):
    out[0] = find_neighbours(state.grid, state.x[seat], state.y[seat], RADIUS, out[1:])


def always(state, seat):
    return True


def end(state, actions, rewards, rng):
    return True


def no_score(state, scores):
    pass


def test_the_grid_finds_what_comparing_all_pairs_does():
    seen = np.dtype((np.int32, (1 + KEPT,)))
    spec = Spec(
        name="field",
        seats=rivals(POINTS),
        observation=seen,
        actions=Discrete(2),
        step_limit=1,
        simultaneous=True,
        chance=True,
    )
    game = Game(
        spec=spec, state=Field, reset=scatter, step=end, acts=always, observe=look, outcome=no_score
    )
    (env := arena.make_env(game, 20)).reset(0)
    for slot in range(20):
        state = env.state(slot)
        for seat, (count, *found) in enumerate(env.observations[slot].tolist()):
            gaps = np.hypot(state.x - state.x[seat], state.y - state.y[seat])
            near = [n for n in np.argsort(gaps) if gaps[n] <= RADIUS and state.here[n]]
            assert found[:count] == near[:KEPT]


def test_limits_are_refused_with_their_figures():
    with pytest.raises(ArenaError, match="4,096"):
        replace(arena.load_game("rps").spec, seats=rivals(4097))
    with pytest.raises(ArenaError, match="1,048,576"):
        neighbour_grid(1 << 21)


class Map:
    size, game = (100, 50), arena.load_game("rps")

    def locate(self, scene, seat):
        return scene[seat]


def test_the_camera_zooms_about_a_point_follows_a_seat_and_stays_in_the_picture():
    spots = [(30, 20), (99, 1)]
    camera = Camera().aimed(Map(), spots).zoomed(2, about=(70, 35))
    assert camera.centre == (60, 30)
    assert camera.panned((5, 5), (15, 5)).centre == (50, 30)
    following = camera.zoomed(2).following_nearest(Map(), spots, (80, 10))
    assert (following.following, following.aimed(Map(), spots).centre) == (1, (87.5, 6.25))
    assert following.panned((0, 0), (1, 1)).following is None
