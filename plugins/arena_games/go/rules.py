"""Go. Action `size * row + column` places a stone, with row 0 lowest; `size * size` passes."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, child_keys, rivals, rule
from arena_games.boards import cell_names, dihedral_cells, symmetry
from arena_games.go.features import FLAGS, PLANES, with_features
from arena_games.go.groups import EMPTY, RIM, group_fields, in_atari, place_stone, remove_group

FILES = "abcdefghjklmnopqrst"  # there is no i
MAX_SIZE = 19
LIBERTY, CAPTURE = 1, 2  # flags in `offers`: what a point gives a new stone beside it
# [stone, point]: a position's hash is the exclusive or of its stones' keys.
ZOBRIST_KEYS = child_keys(0, np.arange(3 * (MAX_SIZE + 2) ** 2)).view(np.int64).reshape(3, -1)


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def key_of_group(state: State, head: int) -> Any:
    """Return the Zobrist hash of a group's stones."""
    key, member = np.int64(0), head
    for _ in range(state.sizes[head]):
        key, member = key ^ ZOBRIST_KEYS[state.board[head], member], state.nexts[member]
    return key


@rule
def has_occurred(state: State, key: int) -> bool:
    """Return whether an earlier board had this hash. A bit filter saves nearly every search."""
    if not state.seen[key >> 6 & len(state.seen) - 1] >> (key & 63) & 1:
        return False
    found = False
    for move in range(state.moves):
        found |= state.past[move] == key
    return found


def go(
    *,
    size: Annotated[int, Field(ge=5, le=MAX_SIZE)] = 9,
    komi: Annotated[float, Field(ge=-400, le=400)] = 7.5,
    features: bool = False,
) -> Game:
    """The larger area wins: stones, and empty points that reach only them. Black is seat 0.

    A move may not be suicide, or repeat an earlier board. The game ends after two passes in a row,
    or `2 * size * size` moves. A seat sees its own stones and its opponent's; which seat it is; and
    whether the last move was a pass. With `features` it also sees liberties, forbidden points such
    as a ko, the last two moves, who is ahead, and the komi.
    """
    cells, width, limit = size * size, size + 1, 2 * size * size
    points = (size + 2) * width + 1  # one column of rim serves both sides
    planes, flags = (PLANES, FLAGS) if features else (2, 3)

    @rule
    def point_of(cell: int) -> int:
        return (cell // size + 1) * width + cell % size + 1

    @rule
    def reset(state: State, rng: Rng) -> None:
        for point in range(points):
            inside = width < point < (size + 1) * width and point % width
            state.board[point] = EMPTY if inside else RIM

    @rule
    def offered(state: State, point: int) -> Any:
        """Return the flags LIBERTY and CAPTURE that a stone here would get from its neighbours."""
        offers = state.offers
        return offers[point - width] | offers[point - 1] | offers[point + 1] | offers[point + width]

    @rule
    def key_of_captures(state: State, point: int) -> Any:
        """Return the hash of the groups that a stone here would capture, each counted once."""
        key = np.int64(0)
        for side, offset in enumerate((-width, -1, 1, width)):
            head = state.heads[point + offset]
            taken = state.offers[point + offset] >= CAPTURE
            for earlier in range(side):
                taken &= state.heads[point + (-width, -1, 1)[earlier]] != head
            key ^= key_of_group(state, head) if taken else 0
        return key

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        # The first two passes have no branches, which would be mispredicted.
        for point in range(points):
            stone, atari = state.board[point], in_atari(state.liberties[state.heads[point]])
            liberty = (stone == EMPTY) | (stone == 1 + seat) & (not atari)
            state.offers[point] = LIBERTY * liberty + CAPTURE * ((stone == 2 - seat) & atari)
        open_points = 0
        for point in range(width + 1, points - width - 1):
            state.queue[open_points] = point
            open_points += (state.board[point] == EMPTY) & (offered(state, point) != 0)
        for point in state.queue[:open_points]:
            key = state.key ^ ZOBRIST_KEYS[1 + seat, point]
            if offered(state, point) >= CAPTURE:
                key ^= key_of_captures(state, point)
            mask[point - point // width - width] = not has_occurred(state, key)
        mask[cells] = True

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        seat = state.moves % 2
        state.passes = (state.passes + 1) * (actions[seat] == cells)
        if not state.passes:
            point = point_of(actions[seat])
            place_stone(state, point, 1 + seat, width)
            state.key ^= ZOBRIST_KEYS[1 + seat, point]
            for offset in (-width, -1, 1, width):
                head = state.heads[point + offset]
                if (state.board[point + offset] == 2 - seat) & (state.liberties[head] == 0):
                    state.key ^= key_of_group(state, head)
                    remove_group(state, head, width)
        state.seen[state.key >> 6 & len(state.seen) - 1] |= np.int64(1) << (state.key & 63)
        state.past[state.moves], state.played[state.moves] = state.key, actions[seat]
        state.moves += 1
        if state.passes < 2 and state.moves < limit:
            return False
        state.lead = area_lead(state)
        outcome(state, rewards)
        return True

    @rule
    def flood(state: State, stone: int) -> int:
        """Put a colour's stones, and the empty points that they reach, in `queue`. Count them."""
        filled = done = 0
        for point in range(points):
            state.reached[point], state.queue[filled] = state.board[point] != EMPTY, point
            filled += state.board[point] == stone
        while done < filled:
            for offset in (-width, -1, 1, width):
                point = state.queue[done] + offset
                state.queue[filled] = point
                filled += 1 - int(state.reached[point])
                state.reached[point] = 1
            done += 1
        return filled

    @rule
    def area_lead(state: State) -> int:
        """Return black's area less white's."""
        lead = 0
        for stone in range(1, RIM):
            lead += (3 - 2 * stone) * flood(state, stone)
        return lead

    @rule
    def terms(state: State, seat: int, totals: Array) -> None:
        if state.passes >= 2 or state.moves >= limit:
            totals[0] = (1 - 2 * seat) * (state.lead - state.komi) / cells

    @rule
    def auxiliary(state: State, seat: int, out: Array) -> None:
        """Write who owns each point, as 1, 0 or -1, and then the mean of those."""
        for stone in range(1, RIM):
            sign, area = 1 if stone == 1 + seat else -1, flood(state, stone)
            for point in state.queue[:area]:
                out[point - point // width - width] += sign
            out[cells] += sign * area / cells

    @rule
    def outcome(state: State, scores: Array) -> None:
        scores[0] = int(state.lead > state.komi) - int(state.lead < state.komi)
        scores[1] = -scores[0]

    @rule
    def observe(state: State, seat: int, out: Any) -> None:
        for row in range(size):
            for column in range(size):
                stone = state.board[(row + 1) * width + column + 1]
                out.stones[0, row, column] = stone == 1 + seat
                out.stones[1, row, column] = stone == 2 - seat
        out.flags[seat], out.flags[2] = 1, state.passes > 0

    return Game(
        spec=Spec(
            name="go",
            seats=rivals(2),
            observation=np.dtype(
                [("stones", "u1", (planes, size, size)), ("flags", "u1", (flags,))]
            ),
            observation_range=(0, 1),
            actions=Discrete(cells + 1),
            step_limit=limit,
            symmetries=tuple(
                symmetry(image, flags, 1, planes) for image in dihedral_cells(size)[1:]
            ),
            reward_terms=("margin",),
            auxiliary_targets=cells + 1,
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("moves", "passes", "key", "lead")),
                ("komi", np.float64),
                *group_fields(points),
                ("seen", np.int64, (1 << (limit // 8).bit_length(),)),
                ("past", np.int64, (limit,)),  # the hash after each move
                ("played", np.int16, (limit,)),
            ]
        ),
        scratch=np.dtype(
            [
                ("queue", np.uint16, (points,)),
                *((name, "u1", (points,)) for name in ("reached", "offers")),
            ]
        ),
        tunables={"komi": komi},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=with_features(observe, legal, area_lead, size) if features else observe,
        outcome=outcome,
        terms=terms,
        auxiliary=auxiliary,
        variants=lambda: [go(size=size, komi=komi, features=not features)],
        action_names=(*cell_names(size, FILES), "pass"),
        view="arena_games.go.view:Board",
        protocol="arena_games.go.engine:speak_gtp",
    )
