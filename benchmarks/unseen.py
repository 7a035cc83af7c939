"""Games with no scenario, written as a user would, on which the default league is tuned.

Use it as a plugin: `arena --plugin benchmarks/unseen.py league run pawns`.
"""

import math

import numpy as np

import arena
from arena import Discrete, Game, Spec, rivals, rule


@rule
def no_setup(state, rng):
    pass


@rule
def in_turn(state, seat):
    return state.mover == seat


@rule
def by_winner(state, scores):
    if state.winner:
        scores[state.winner - 1], scores[2 - state.winner] = 1, -1


@rule
def end_turn(state, won, rewards):
    if won:
        state.winner = 1 + state.mover
        by_winner(state, rewards)
    state.mover = 1 - state.mover
    return won


def board_game(name, fields, observation, actions, step_limit, **rules):
    spec = Spec(
        name=name,
        seats=rivals(2),
        observation=np.dtype((np.uint8, observation)),
        actions=Discrete(actions),
        step_limit=step_limit,
    )
    state = np.dtype([("mover", np.int64), ("winner", np.int64), *fields])
    return Game(spec=spec, state=state, acts=in_turn, outcome=by_winner, **rules)


def pawns():
    """A race of pawns on 8x8. They step forward, capture diagonally, and win on the far row."""

    @rule
    def square(seat, row, column):
        return 8 * (7 - row if seat else row) + column

    @rule
    def reset(state, rng):
        for cell in range(16):
            state.board[cell], state.board[48 + cell] = 1, 2

    @rule
    def legal(state, seat, mask):
        for row in range(7):
            for column in range(8):
                if state.board[square(seat, row, column)] == 1 + seat:
                    for way in range(max(0, 1 - column), min(3, 9 - column)):
                        target = state.board[square(seat, row + 1, column + way - 1)]
                        mask[3 * (8 * row + column) + way] = target == 0 or (
                            way != 1 and target != 1 + seat
                        )

    @rule
    def step(state, actions, rewards, rng):
        seat, action = state.mover, actions[state.mover]
        row, column = action // 24, action // 3 % 8
        target = square(seat, row + 1, column + action % 3 - 1)
        state.taken[seat] += state.board[target] != 0
        state.board[square(seat, row, column)], state.board[target] = 0, 1 + seat
        return end_turn(state, row == 6 or state.taken[seat] == 16, rewards)

    @rule
    def observe(state, seat, out):
        for row in range(8):
            for column in range(8):
                piece = state.board[square(seat, row, column)]
                out[0, row, column], out[1, row, column] = piece == 1 + seat, piece == 2 - seat

    fields = [("board", np.uint8, (64,)), ("taken", np.uint8, (2,))]
    rules = {"reset": reset, "legal": legal, "step": step, "observe": observe}
    return board_game("pawns", fields, (2, 8, 8), 168, 300, **rules)


def lines():
    """Five in a row on 9x9."""

    @rule
    def legal(state, seat, mask):
        for cell in range(81):
            mask[cell] = state.board[cell] == 0

    @rule
    def run(state, cell, down, right):
        row, column, count = cell // 9 + down, cell % 9 + right, 0
        while 0 <= row < 9 and 0 <= column < 9 and state.board[9 * row + column] == 1 + state.mover:
            row, column, count = row + down, column + right, count + 1
        return count

    @rule
    def step(state, actions, rewards, rng):
        cell, won = actions[state.mover], False
        state.board[cell] = 1 + state.mover
        state.stones += 1
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            won |= run(state, cell, down, right) + run(state, cell, -down, -right) >= 4
        return end_turn(state, won, rewards) or state.stones == 81

    @rule
    def observe(state, seat, out):
        for cell in range(81):
            stone = state.board[cell]
            out[0, cell // 9, cell % 9] = stone == 1 + seat
            out[1, cell // 9, cell % 9] = stone == 2 - seat

    fields = [("board", np.uint8, (81,)), ("stones", np.int64)]
    rules = {"reset": no_setup, "legal": legal, "step": step, "observe": observe}
    return board_game("lines", fields, (2, 9, 9), 81, 81, **rules)


def maze():
    """Race to the far row of 11x11, with five stones to block cells. Random play dawdles."""

    @rule
    def turned(seat, cell):
        return 120 - cell if seat else cell

    @rule
    def reset(state, rng):
        state.pawns[0], state.pawns[1] = 5, 115

    @rule
    def neighbour(cell, way):
        row, column = cell // 11 + (1, -1, 0, 0)[way], cell % 11 + (0, 0, 1, -1)[way]
        return 11 * row + column if 0 <= row < 11 and 0 <= column < 11 else -1

    @rule
    def legal(state, seat, mask):
        for way in range(4):
            target = neighbour(turned(seat, state.pawns[seat]), way)
            mask[way] = target >= 0 and not state.blocked[turned(seat, target)]
        mask[4] = True  # wait
        for cell in range(11, 110 if state.used[seat] < 5 else 0):
            own = turned(seat, cell)
            free = not state.blocked[own] and own != state.pawns[0] and own != state.pawns[1]
            mask[cell - 6] = free and (cell // 11) % 2 == 1  # so that no pawn is walled in

    @rule
    def step(state, actions, rewards, rng):
        seat, action = state.mover, actions[state.mover]
        if action < 4:
            state.pawns[seat] = turned(seat, neighbour(turned(seat, state.pawns[seat]), action))
        elif action > 4:
            state.blocked[turned(seat, action + 6)] = 1
            state.used[seat] += 1
        return end_turn(state, turned(seat, state.pawns[seat]) >= 110, rewards)

    @rule
    def observe(state, seat, out):
        for cell in range(121):
            own = turned(seat, cell)
            out[0, cell // 11, cell % 11] = own == state.pawns[seat]
            out[1, cell // 11, cell % 11] = own == state.pawns[1 - seat]
            out[2, cell // 11, cell % 11] = state.blocked[own]
        out[2, 0, 0], out[2, 10, 0] = state.used[seat], state.used[1 - seat]

    fields = [("blocked", np.uint8, (121,)), ("pawns", np.int64, (2,)), ("used", np.int64, (2,))]
    rules = {"reset": reset, "legal": legal, "step": step, "observe": observe}
    return board_game("maze", fields, (3, 11, 11), 104, 150, **rules)


def hockey():
    """Air hockey on a table of 400 by 800 pixels, to the first goal or for ten seconds."""

    @rule
    def reset(state, rng):
        state.at[0, 1], state.at[1, 1] = -320, 320
        state.at[2, 0], state.at[2, 1] = (
            240 * arena.uniform(rng) - 120,
            240 * arena.draw(rng, 2) - 120,
        )

    @rule
    def acts(state, seat):
        return True

    @rule
    def legal(state, seat, mask):
        for action in range(9):
            mask[action] = True

    @rule
    def push(state, seat, action):
        at, speed, side = state.at, state.speed, 1 - 2 * seat
        x = min(172, max(-172, at[seat, 0] + side * 16 * (action % 3 - 1)))
        y = -side * min(372, max(28, -side * at[seat, 1] - 16 * (action // 3 - 1)))
        speed[seat, 0], speed[seat, 1] = x - at[seat, 0], y - at[seat, 1]
        at[seat, 0], at[seat, 1] = x, y
        gap = math.hypot(at[2, 0] - x, at[2, 1] - y)
        if 0 < gap < 44:
            nx, ny = (at[2, 0] - x) / gap, (at[2, 1] - y) / gap
            closing = (speed[2, 0] - speed[seat, 0]) * nx + (speed[2, 1] - speed[seat, 1]) * ny
            at[2, 0], at[2, 1] = x + 44 * nx, y + 44 * ny
            speed[2, 0] -= 1.8 * min(0, closing) * nx
            speed[2, 1] -= 1.8 * min(0, closing) * ny

    @rule
    def step(state, actions, rewards, rng):
        at, speed = state.at, state.speed
        for seat in range(2):
            push(state, seat, actions[seat])
        drag = min(0.995, 40 / (1e-6 + math.hypot(speed[2, 0], speed[2, 1])))
        for axis, wall in enumerate((184, 384)):
            speed[2, axis] *= drag
            at[2, axis] += speed[2, axis]
            if abs(at[2, axis]) > wall:
                if axis and abs(at[2, 0]) < 88:
                    state.winner = 1 if at[2, 1] > 0 else 2
                at[2, axis], speed[2, axis] = min(wall, max(-wall, at[2, axis])), -speed[2, axis]
        state.frames += 1
        by_winner(state, rewards)
        return state.winner != 0 or state.frames == 300

    @rule
    def observe(state, seat, out):
        for row, disc in enumerate((seat, 1 - seat, 2)):
            for axis in range(2):
                out[row, axis] = state.at[disc, axis] * (1 - 2 * seat)
                out[row, 2 + axis] = state.speed[disc, axis] * (1 - 2 * seat)

    discs = [("at", np.float32, (3, 2)), ("speed", np.float32, (3, 2))]
    return Game(
        spec=Spec(
            name="hockey",
            seats=rivals(2),
            observation=np.dtype((np.float32, (3, 4))),
            actions=Discrete(9),
            step_limit=300,
            simultaneous=True,
            chance=True,
        ),
        state=np.dtype([("frames", np.int64), ("winner", np.int64), *discs]),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=by_winner,
        scripted=Chaser,
    )


class Chaser(arena.Policy):
    """Goes for a point just behind the puck while that is in its half, and else guards its goal."""

    def __init__(self, game):
        pass

    def act(self, request):
        own, puck = request.observation[:, 0, :2], request.observation[:, 2, :2]
        target = np.where(puck[:, 1:] < 0, puck - (0, 20), puck * (0.3, 0) - (0, 320))
        way = np.sign(np.round((target - own) / 16)).astype(int) + 1
        return arena.Decision(action=way[:, 0] + 3 * way[:, 1])


@arena.hookimpl
def register_environments(register):
    for game in (pawns, lines, maze, hockey):
        register(game.__name__, game, game.__doc__)
