"""Shogi, mahjong, backgammon and Hanabi, move by move, against independent engines."""

from functools import cache

import cshogi
import numpy as np
import pyspiel
import riichienv

from arena import load_game, make_env
from arena_games.backgammon.rules import ROLL
from arena_games.mahjong import rules as mahjong_rules
from arena_games.shogi import notation
from arena_games.shogi import rules as shogi_rules
from arena_games.shogi.moves import WAYS
from tests.plugins.games.oracles import follow, same_turn
from tests.support import random_actions


@cache
def shogi_action(move, seat):
    """Return the action for one of cshogi's moves, by the layout that the manual gives."""
    text, side = cshogi.move_to_usi(move), 1 - 2 * seat
    column, row = 9 - int(text[2]), ord(text[3]) - ord("a")
    if text[1] == "*":
        plane = 20 + "PLNSBRG".index(text[0])
    else:
        way = side * np.array([column - 9 + int(text[0]), row - ord(text[1]) + ord("a")])
        way = way if abs(way.prod()) == 2 else np.sign(way)
        plane = WAYS.tolist().index(way.tolist()) + 10 * text.endswith("+")
    return 81 * plane + (80 - 9 * row - column if seat else 9 * row + column)


def repeating(env, generator):
    """Play at random, but mostly repeat the move of four plies ago where it is legal again."""
    state, slots = env.records["game"]["state"], np.arange(env.slots)
    weights = generator.random(env.masks.shape)
    weights[slots, :, state["trail"][slots, state["ply"] - 4]] += generator.random(2) < 0.98
    return (weights * env.masks).argmax(axis=2)


def shogi(games, sfen=notation.STARTS[9], choose=random_actions):
    """Return how often each ending came. cshogi reports a repetition at its second occurrence."""
    endings, seen = dict.fromkeys(shogi_rules.ENDINGS[1:], 0), {}

    def compare(board, env, slot, actions):
        state, earlier = env.state(slot), seen.setdefault(slot, [])
        assert notation.write_sfen(state).split()[:3] == board.sfen().split()[:3]
        earlier.append(board.zobrist_hash())
        fourth = earlier.count(earlier[-1]) == 4
        ends = fourth or board.is_game_over() or board.is_nyugyoku() or len(earlier) > 512
        assert (actions is None) == ends
        if ends:
            verdicts = {cshogi.REPETITION_WIN: 1, cshogi.REPETITION_LOSE: -1}
            result = board.is_nyugyoku() - board.is_game_over()
            if fourth:
                result = verdicts.get(board.is_draw(), 0)
            assert env.outcomes[slot, board.turn] == result
            endings[shogi_rules.ENDINGS[state.ending]] += 1
            return
        theirs = sorted(shogi_action(move & 0xFFFF, board.turn) for move in board.legal_moves)
        assert np.flatnonzero(env.masks[slot, board.turn]).tolist() == theirs
        board.push_usi(notation.usi_move(state, int(actions[board.turn])))

    follow(f"shogi,sfen={sfen}", games, lambda: cshogi.Board(sfen), compare, choose)
    return endings


def hanabi(games, players=2, small=False):
    def careful(env, generator):
        """Mostly avoid misplays, or no game would reach the end of its deck."""
        weights = generator.random(env.masks.shape) * env.masks
        for slot, seat in np.argwhere(env.acting):
            state = env.state(slot)
            hand = state.hands[seat]
            fits = state.piles[hand // 5] == hand % 5
            if generator.random() < 0.95:
                weights[slot, seat, len(hand) : 2 * len(hand)] *= np.where(fits, 10, 0)
        return weights.argmax(axis=2)

    def compare(theirs, env, slot, actions):
        state = env.state(slot)
        if theirs.is_chance_node():
            drawn = state.hands[(state.turn - 1) % players, -1:] if state.turn else state.hands.flat
            for card in drawn:
                theirs.apply_action(card)
        if actions is not None:
            assert f"Life tokens: {state.lives}\nInfo tokens: {state.tokens}\n" in str(theirs)
            assert f"Deck size: {state.deck.sum()}\n" in str(theirs)
        same_turn(theirs, env, slot, actions)

    sizes = ",colors=2,hand_size=2,max_information_tokens=3,max_life_tokens=1" * small
    start = pyspiel.load_game(f"hanabi(players={players}{sizes})").new_initial_state
    return follow(f"hanabi,players={players},small={small}", games, start, compare, careful)


def backgammon(games):
    """Compare the positions that each whole turn can reach, and return the number of turns."""

    def board(state):
        """Return both seats' checkers on their points 1 to 24, and on the bar."""
        points = [
            [state.board(0, 23 - n) for n in range(24)],
            [state.board(1, n) for n in range(24)],
        ]
        bars = state.observation_tensor(0)[192:198:3]
        return tuple((*own, bar) for own, bar in zip(points, bars, strict=True))

    def their_ends(state, seat):
        if state.is_terminal() or state.is_chance_node() or state.current_player() != seat:
            return {board(state): state}
        children = {board(child): child for child in map(state.child, state.legal_actions())}
        return {k: v for child in children.values() for k, v in their_ends(child, seat).items()}

    def key(checkers):
        return tuple(map(tuple, checkers[:, 1:].tolist()))

    def our_ends(env, seat):
        ends = set()
        while True:
            states = env.records["game"]["state"]
            goes_on = env.acting[:, seat] & states["left"].any(axis=1)
            ends |= set(map(key, states["checkers"][~goes_on]))
            slots, actions = np.nonzero(env.masks[:, seat] & goes_on[:, None])
            if not len(slots):
                return ends
            (env := env.fork(slots, 0)).step(np.c_[actions, actions])

    env = make_env(load_game("backgammon,gammons=true"), 1)
    generator = np.random.default_rng(0)
    turns = 0
    for number in range(games):
        env.reset(number, numbers=np.zeros(1, int))
        theirs = pyspiel.load_game("backgammon(scoring_type=full_scoring)").new_initial_state()
        while not env.over[0]:
            seat, opening = env.state(0).mover, not env.masks[0, env.state(0).mover, ROLL]
            if not opening:
                env.step(np.full((1, 2), ROLL))
            low, high = sorted(env.state(0).dice)
            rolls = [theirs.child(outcome) for outcome, _ in theirs.chance_outcomes()]
            theirs = next(
                each
                for each in rolls
                if each.current_player() == seat
                and sorted(each.observation_tensor(0)[198:]) == [low, high]
            )
            ends, turns = their_ends(theirs, seat), turns + 1
            assert our_ends(env, seat) == set(ends)
            while env.acting[0, seat] and env.state(0).left.any():
                env.step(random_actions(env, generator))
            theirs = ends[key(env.state(0).checkers)]
        assert env.outcomes[0].tolist() == theirs.returns()
    return turns


TILE_IDS = np.r_[0:4, 32:136]  # riichienv numbers the tiles as in the game for four


def mahjong(games, finished=lambda state: None):
    """Play from the same walls, and return how often each ending came."""
    endings = dict.fromkeys(mahjong_rules.ENDINGS[1:], 0)

    def eager(env, generator):
        """Mostly move towards a win, and often call, or nothing would be scored."""
        weights = generator.random(env.masks.shape)
        best = (
            env.observations["kinds"][:, :, -1]
            * (generator.random(env.acting.shape) < 0.93)[..., None]
        )
        weights[..., :27] += best
        weights[..., 27:] *= 2.5
        weights[..., mahjong_rules.WIN] *= 5
        return ((weights + 1e-9) * env.masks).argmax(axis=2)

    def compare(round_, env, slot, actions):
        state = env.state(slot)
        if not round_:
            theirs = riichienv.RiichiEnv(
                game_mode="3p-red-single", rule=riichienv.GameRule.default_tenhou()
            )
            round_ += theirs, theirs.reset(wall=TILE_IDS[state.wall].tolist())
        theirs, offers = round_
        if actions is None:
            assert theirs.done()
            assert (35_000 + state.points).tolist() == theirs.scores()
            endings[mahjong_rules.ENDINGS[state.ending]] += 1
            finished(state)
            return
        legal = {
            seat: np.flatnonzero(env.masks[slot, seat]).tolist()
            for seat in np.flatnonzero(env.acting[slot])
        }
        choices = {seat: own for seat, own in legal.items() if own != [mahjong_rules.PASS]}
        if choices:  # riichienv asks only those who can do more than pass
            assert not theirs.done()
            assert choices == {
                s: sorted({a.encode() for a in own.legal_actions()}) for s, own in offers.items()
            }
            round_[1] = theirs.step(
                {seat: same_action(own, actions[seat], state) for seat, own in offers.items()}
            )

    def same_action(offer, action, state):
        """Among equal tiles, Arena discards a red five last, and calls with it first."""
        fitting = [each for each in offer.legal_actions() if each.encode() == action]
        reds = {52, 88}
        if action < 27:
            return min(fitting, key=lambda each: (each.tile in reds, each.tile != offer.drawn_tile))
        return max(fitting, key=lambda each: len(reds & set(each.consume_tiles)))

    follow("mahjong", games, list, compare, eager)
    return endings
