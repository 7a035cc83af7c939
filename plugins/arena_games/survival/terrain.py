"""The map of `survival`: its kinds of tile, and how a new one is made."""

from arena import Rng, State, rule, uniform

GRASS, SCRUB, FOREST, WATER, STONE, LAVA = range(6)  # the first three can be walked on
RIM = 9  # tiles of lava round the map
HILL, GROVE = 9, 3  # the widths of the two scales of noise


@rule
def noise(state: State, octave: int, x: float, y: float) -> float:
    """Return value noise, from 0 to 1: random numbers on a lattice, blended between its points."""
    lattice, column, row = state.lattice[octave], int(x), int(y)
    across, down = x - column, y - row
    upper = lattice[row, column] * (1 - across) + lattice[row, column + 1] * across
    lower = lattice[row + 1, column] * (1 - across) + lattice[row + 1, column + 1] * across
    return float(upper * (1 - down) + lower * down)


@rule
def make_map(state: State, rng: Rng) -> None:
    """Fill `state.tiles`. A strip of grass, where agents are born, runs along the rim."""
    size = len(state.tiles)
    for octave in range(2):
        for row in range(state.lattice.shape[1]):
            for column in range(state.lattice.shape[2]):
                state.lattice[octave, row, column] = uniform(rng)
    for y in range(size):
        for x in range(size):
            depth = min(x, y, size - 1 - x, size - 1 - y) - RIM
            height = noise(state, 0, x / HILL, y / HILL) + noise(state, 1, x / GROVE, y / GROVE)
            tile = WATER if height < 0.62 else GRASS if height < 1.12 else FOREST
            tile = STONE if height > 1.45 else tile
            state.tiles[y, x] = LAVA if depth < 0 else GRASS if depth == 0 else tile
