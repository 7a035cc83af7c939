"""Seeded games, move by move, against independent engines."""

import chess
import numpy as np
import pyspiel

from arena import load_game, make_env
from tests.support import random_actions


def follow(name, games, start, compare, choose=random_actions):
    """Play random games in Arena and in another engine, and return the number of positions.

    `compare(theirs, env, slot, actions)` checks a position, and plays the actions in theirs. It is
    called once more, with no actions, at the end.
    """
    env, generator = make_env(load_game(name), games), np.random.default_rng(0)
    env.reset(1, numbers=np.arange(games))
    playing, positions = {slot: start() for slot in range(games)}, 0
    while playing:
        actions = choose(env, generator)
        for slot, theirs in playing.items():
            compare(theirs, env, slot, actions[slot])
        positions += len(playing)
        env.step(actions)
        assert not env.truncated.any()
        for slot in [slot for slot in playing if env.over[slot]]:
            compare(playing.pop(slot), env, slot, None)
    return positions


def same_turn(theirs, env, slot, actions, scores=list):
    if actions is None:
        assert theirs.is_terminal()
        assert env.outcomes[slot].tolist() == scores(theirs.returns())
        return
    seat = theirs.current_player()
    assert np.flatnonzero(env.acting[slot]).tolist() == [seat]
    assert np.flatnonzero(env.masks[slot, seat]).tolist() == theirs.legal_actions()
    theirs.apply_action(actions[seat])


def openspiel(name, their_name, games, compare=same_turn):
    return follow(name, games, pyspiel.load_game(their_name).new_initial_state, compare)


def othello(games):
    def compare(theirs, env, slot, actions):
        if actions is not None:
            seat = theirs.current_player()
            planes = np.reshape(theirs.observation_tensor(seat), (3, 8, 8))
            assert np.array_equal(env.observations[slot, seat], planes[1:])
        same_turn(theirs, env, slot, actions)

    return openspiel("othello", "othello", games, compare)


def hex_(games, size=11, swap=False):
    options = f"size={size},swap={str(swap).lower()}"
    return openspiel(f"hex,{options}", f"hex(board_{options})", games)


def go(games, size=9, komi=7.5):
    """OpenSpiel forbids only the simple ko, and calls any other repetition a draw."""
    boards = {}

    def board(state):
        return tuple(state.observation_tensor(0)[: 2 * size * size])

    def compare(theirs, env, slot, actions):
        if actions is None:
            return same_turn(theirs, env, slot, actions)
        seat, seen = theirs.current_player(), boards.setdefault(slot, set())
        seen.add(board(theirs))
        fresh = [
            a
            for a in theirs.legal_actions()
            if a == size * size or not repeats(theirs, a, seen, env.masks[slot, seat])
        ]
        assert np.flatnonzero(env.masks[slot, seat]).tolist() == fresh
        stones = np.reshape(theirs.observation_tensor(0), (4, size, size))[[seat, 1 - seat]]
        assert np.array_equal(env.observations["stones"][slot, seat], stones)
        theirs.apply_action(actions[seat])
        assert actions[seat] == size * size or board(theirs) not in seen
        return None

    def repeats(theirs, action, seen, ours):
        """Every move is tried on a small board. Elsewhere, those played or refused are."""
        return (size == 5 or not ours[action]) and board(theirs.child(action)) in seen

    return openspiel(
        f"go,size={size},komi={komi}", f"go(board_size={size},komi={komi})", games, compare
    )


def goofspiel(games, cards=13):
    def compare(theirs, env, slot, actions):
        if actions is None:
            assert theirs.is_terminal()
            assert env.outcomes[slot].tolist() == theirs.returns()
            assert "Points: {} {}".format(*env.state(slot).points) in str(theirs)
            return
        theirs.apply_action(env.state(slot).prize)
        for seat in range(2):
            assert np.flatnonzero(env.masks[slot, seat]).tolist() == theirs.legal_actions(seat)
        theirs.apply_actions(actions.tolist())

    return openspiel(f"goofspiel,cards={cards}", f"goofspiel(num_cards={cards})", games, compare)


def liars_dice(games, dice=1, sides=6):
    def compare(theirs, env, slot, actions):
        for face in env.state(slot).dice.ravel() if theirs.is_chance_node() else ():
            theirs.apply_action(face)
        if actions is not None:
            seat = theirs.current_player()
            assert env.observations[slot, seat].tolist() == theirs.information_state_tensor(seat)
        same_turn(theirs, env, slot, actions)

    ours, theirs = f"dice={dice},sides={sides}", f"numdice={dice},dice_sides={sides}"
    return openspiel(f"liars_dice,{ours}", f"liars_dice({theirs})", games, compare)


def same_knowledge(theirs, env, slot, actions):
    """Their information state is the board as the seat knows it, and then its tries in order."""
    if actions is not None:
        seat = theirs.current_player()
        seen = env.observations[slot, seat]
        lines = theirs.information_state_string(seat).split("\n")
        board = np.array(list(map(list, lines[: len(seen["stones"][0])])))
        assert np.array_equal(seen["stones"], [board == "xo"[seat], board == "ox"[seat]])
        _, tries = np.nonzero(seen["tries"].reshape(board.size, -1))
        assert [f"{seat},{cell}" for cell in tries] == lines[-1].split()
    same_turn(theirs, env, slot, actions)


def dark_hex(games, size=3, abrupt=False):
    theirs = f"dark_hex(board_size={size},gameversion={'adh' if abrupt else 'cdh'})"
    return openspiel(f"dark_hex,size={size},abrupt={abrupt}", theirs, games, same_knowledge)


def phantom_ttt(games, abrupt=False):
    theirs = f"phantom_ttt(gameversion={'abrupt' if abrupt else 'classical'})"
    return openspiel(f"phantom_ttt,abrupt={abrupt}", theirs, games, same_knowledge)


def deal_hearts(theirs, state):
    theirs.apply_action(state.direction)
    hands = [[card for card in range(52) if hand >> card & 1] for hand in state.hands]
    for card in np.transpose(hands).ravel():
        theirs.apply_action(card)


def hearts(games):
    """OpenSpiel pays 26 less a seat's points, and Arena takes the table's mean off that."""

    def compare(theirs, env, slot, actions):
        if theirs.is_chance_node():
            deal_hearts(theirs, env.state(slot))
        same_turn(theirs, env, slot, actions, lambda paid: (paid - np.mean(paid)).tolist())

    return openspiel("hearts", "hearts", games, compare)


def uci_names(game, seat, mask):
    return sorted(game.action_names[seat][action] for action in np.flatnonzero(mask))


def chess_(games, fen=chess.STARTING_FEN):
    from arena_games.chess.notation import write_fen

    game = load_game("chess")

    def compare(board, env, slot, actions):
        assert write_fen(env.state(slot)) == board.fen()
        drawn = board.is_repetition(3) or board.halfmove_clock >= 100
        assert (actions is None) == (board.is_game_over() or drawn)
        if actions is None:
            white = board.is_checkmate() * (-1 if board.turn else 1)
            assert env.outcomes[slot].tolist() == [white, -white]
            return
        seat, moves = int(not board.turn), {m.uci().removesuffix("q"): m for m in board.legal_moves}
        assert uci_names(game, seat, env.masks[slot, seat]) == sorted(moves)
        board.push(moves[game.action_names[seat][actions[seat]]])

    return follow(f"chess,fen={fen}", games, lambda: chess.Board(fen), compare)


def perft(game, depth):
    """Return the number of move sequences of `depth` plies, counted in batches of copies."""

    def count(env, depth):
        if depth == 1:
            return np.count_nonzero(env.masks[env.acting])
        total, (slots, _, actions) = 0, np.nonzero(env.masks & env.acting[..., None])
        for start in range(0, len(slots), 2048):
            part = slice(start, start + 2048)
            copies = env.fork(slots[part], 0)
            copies.step(np.c_[actions[part], actions[part]])
            total += count(copies, depth - 1)
        return total

    env = make_env(load_game(game), 1)
    env.reset(0, numbers=np.zeros(1, int))
    return count(env, depth)


# The published counts of the Chess Programming Wiki's "Perft Results": (position, depth, lines).
PERFT = [
    (chess.STARTING_FEN, 5, 4_865_609),
    ("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 4, 4_085_603),
    ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1", 5, 674_624),
    ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", 4, 422_333),
    ("r2q1rk1/pP1p2pp/Q4n2/bbp1p3/Np6/1B3NBn/pPPP1PPP/R3K2R b KQ - 0 1", 4, 422_333),
    ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 4, 2_103_487),
    ("r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10", 4, 3_894_594),
]
