"""Shogi, mahjong, backgammon, Hanabi and Overcooked: oracles, exact values and secrets."""

import shutil

import cshogi
import numpy as np
import pytest
from cshogi import CSA
from mahjong.hand_calculating.hand import HandCalculator
from mahjong.hand_calculating.hand_config import HandConfig
from mahjong.shanten import Shanten

import arena
from arena import ArenaError, load_game
from arena_games.backgammon import rules as backgammon
from arena_games.mahjong import rules as mahjong
from arena_games.mahjong import scoring, tiles
from arena_games.mahjong.table import DISCARDED, Table
from arena_games.shogi import notation
from tests.plugins.games import oracles, table_oracles
from tests.support import position, random_actions

pytestmark = pytest.mark.slow
KINDS = table_oracles.TILE_IDS[::4] // 4  # in the game for four


@pytest.mark.parametrize(
    ("sfen", "depth", "lines"),
    [
        (notation.STARTS[9], 3, 25_470),
        ("l6nl/5+P1gk/2np1S3/p1p4Pp/3P2Sp1/1PPb2P1P/P5GS1/R8/LN4bKL w GR5pnsg 1", 2, 28_684),
        ("R8/2K1S1SSk/4B4/9/9/9/9/9/1L1L1L3 b RBGSNLP3g3n17p 1", 2, 105_677),
        pytest.param(notation.STARTS[5], 5, 533_203, marks=pytest.mark.exhaustive),
    ],
)
def test_shogi_has_the_published_perft(sfen, depth, lines):
    assert oracles.perft(f"shogi,sfen={sfen}", depth) == lines


def test_shogi_agrees_with_cshogi():
    assert sum(table_oracles.shogi(2).values()) == 2
    assert table_oracles.shogi(3, choose=table_oracles.repeating)["repetition"]


@pytest.mark.parametrize(
    ("sfen", "moves", "ending"),
    [
        (notation.STARTS[9], "2h3h 8b7b 3h2h 7b8b", "repetition"),
        ("4k4/9/9/9/9/9/9/9/K2R5 b - 1", "6i5i 5a6a 5i6i 6a5a", "perpetual check"),
        ("RRBBGGGG1/SS7/9/4K4/9/9/9/9/8k b 2P 1", "5d5c 1i1h", "declaration"),
        ("8k/6G2/7G1/9/9/9/9/9/K8 b PL 1", "L*1b", "no legal move"),  # where P*1b is illegal
    ],
)
def test_shogi_ends_as_cshogi_says(sfen, moves, ending):
    def choose(env, _):
        state, line = env.state(0), moves.split()
        legal = np.flatnonzero(env.masks[0, notation.seat_of(state)]).tolist()
        named = {notation.usi_move(state, action): action for action in legal}
        assert "P*1b" not in named or ending != "no legal move"
        return np.full((1, 2), named[line[state.ply % len(line)]])

    assert table_oracles.shogi(1, sfen, choose)[ending] == 1


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("shogi,sfen=startpos", "write it like"),
        ("shogi,sfen=4k4/9/4K4 b -", "3 rows"),
        ("shogi,sfen=4k4/9/9/9/9/9/9/9/4K3 b -", "9 squares"),
        ("shogi,sfen=9/9/9/9/9/9/9/9/4K4 b -", "one king"),
        ("shogi,sfen=4k4/9/9/9/P8/P8/9/9/4K4 b -", "two pawns"),
        ("shogi,sfen=N3k4/9/9/9/9/9/9/9/4K4 b -", "never move"),
        ("shogi,sfen=4k4/9/9/9/9/9/9/9/4K4 b 3R", "more than a set"),
        ("shogi,sfen=4k4/9/9/9/4R4/9/9/9/4K4 b -", "wrong side is in check"),
        ("overcooked,kitchen=cramped", "cramped_room"),
        ("overcooked,kitchen=XXPXX/O1.2O/XDSX", "differ in length"),
        ("overcooked,kitchen=XXPXX/O1.2O/XD.SX", "reaches its edge"),
        ("overcooked,kitchen=XXXXX/O1.2O/XDXSX", "no pot"),
        ("overcooked,kitchen=XXPXX/O1?2O/XDXSX", "'\\?' is none of"),
    ],
)
def test_a_wrong_start_is_refused_by_its_cause(game, cause):
    with pytest.raises(ArenaError, match=cause):
        load_game(game)


def test_cshogi_reads_saved_games(cli, tmp_path):
    cli("match", "shogi", "random", "random", "--games", "2", "--save", tmp_path / "games.csa")
    games = CSA.Parser.parse_file(str(tmp_path / "games.csa"))
    assert len(games) == 2
    for game in games:
        board = cshogi.Board(game.sfen)
        for move in game.moves:
            assert board.is_legal(move)
            board.push(move)
        assert board.is_game_over() or len(game.moves) == 512


@pytest.mark.skipif(not shutil.which("fairy-stockfish"), reason="needs Fairy-Stockfish")
def test_a_usi_engine_beats_random():
    assert arena.match("shogi", ["usi,nodes=200", "random"], games=2).players[0].wins == 2


def test_mahjong_agrees_with_riichienv():
    endings = table_oracles.mahjong(20)
    assert endings["ron"] > 0 < endings["tsumo"]


def random_winning_hand(generator):
    while True:
        hand, low = np.zeros(27, np.int8), generator.choice([0, 2, 11])
        pool = np.arange(low, 27 if generator.random() < 0.6 else low + 9)
        hand[generator.choice(pool)] += 2
        for kind in generator.choice(pool, 4).tolist():
            is_run = scoring.RUN_STARTS >> kind & 1 and generator.random() < 0.7
            hand[kind : kind + 1 + 2 * is_run] += 1 if is_run else 3
        if hand.max() <= 4:
            return hand


def test_closed_hands_score_as_the_mahjong_package_says():
    generator = np.random.default_rng(0)
    for _ in range(400):
        hand, (seat, mover) = random_winning_hand(generator), generator.integers(3, size=2).tolist()
        win = int(generator.choice(np.flatnonzero(hand)))
        table = Table(mover=mover, phase=DISCARDED * (seat != mover), tile=4 * win, interrupted=1)
        table.hands, table.melds = table.hands.astype(object), table.melds.astype(object)
        table.hands[seat], table.riichi[seat] = hand.tolist(), 1
        table.hands[seat, win] -= seat != mover
        ids = [4 * int(KINDS[kind]) + copy for kind in range(27) for copy in range(hand[kind])]
        config = HandConfig(
            is_tsumo=seat == mover, is_riichi=True, player_wind=27 + seat, round_wind=27
        )
        theirs = HandCalculator().estimate_hand_value(ids, 4 * int(KINDS[win]), config=config)
        han, fu = scoring.han_and_fu(table, seat)
        assert han >= scoring.YAKUMAN if theirs.han >= 13 else (han, fu) == (theirs.han, theirs.fu)


def test_a_hand_lacks_one_more_than_its_shanten():
    generator = np.random.default_rng(0)
    for _ in range(300):
        hand = np.bincount(generator.permutation(108)[:14] // 4, minlength=27)
        theirs = np.zeros(34, int)
        theirs[KINDS] = hand
        assert tiles.lacking(hand, 0) == Shanten().calculate_shanten(theirs.tolist()) + 1


@pytest.mark.parametrize(
    ("han", "fu", "times", "points"),
    [(5, 30, 4, 8000), (5, 30, 6, 12_000), (3, 30, 4, 3900), (3, 30, 2, 2000), (3, 30, 1, 1000)],
)
def test_payments(han, fu, times, points):
    assert scoring.payment(scoring.base_points(han, fu), times) == points


@pytest.mark.parametrize("name", ["mahjong", "hanabi"])
def test_nothing_that_a_seat_gets_changes_with_what_it_cannot_see(name):
    env, generator, changed = position(name, [], copies=16), np.random.default_rng(0), 0
    while env.acting.any():
        slots, seats = np.nonzero(env.acting)
        dealt, rows = env.fork(slots, slots + 7, seats), np.arange(len(slots))
        assert np.array_equal(dealt.acting, env.acting[slots])
        assert np.array_equal(dealt.masks[rows, seats], env.masks[slots, seats])
        assert np.array_equal(dealt.observations[rows, seats], env.observations[slots, seats])
        changed += not np.array_equal(dealt.state(0).hands, env.state(slots[0]).hands)
        env.step(random_actions(env, generator))
    assert changed > 5


def test_both_other_seats_answer_every_discard():
    env = position("mahjong", [], copies=32)
    env.step(env.masks[..., :27].argmax(axis=2))
    assert env.acting.tolist() == [[False, True, True]] * 32
    assert env.masks[:, 1:, mahjong.PASS].all()


def test_backgammon_agrees_with_openspiel():
    assert table_oracles.backgammon(1) > 30
    assert backgammon.pips(backgammon.START) == 167


def test_hanabi_agrees_with_openspiel():
    assert table_oracles.hanabi(20) > 1000


@pytest.mark.exhaustive
@pytest.mark.parametrize("options", [{"players": 3}, {"players": 5}, {"small": True}])
def test_other_hanabis_agree_with_openspiel(options):
    assert table_oracles.hanabi(50, **options) > 200


def test_a_soup_takes_three_onions_and_twenty_steps_and_pays_both():
    env, paid = position("overcooked", []), []
    names = load_game("overcooked").action_names
    onion = "left interact right up interact "
    line = (onion + 2 * f"left {onion}" + "down left down interact right up").split()
    for move in [*line, *["interact"] * 14, "down", "right", "down", "interact"]:
        env.step(np.array([[names.index(move), names.index("stay")]]))
        paid.append((env.state(0).held[0], *env.rewards[0]))
    assert [held for held, *_ in paid].index(3) == 16 + 20  # the third onion goes in at step 16
    assert paid[-1] == (0, 20, 20)
    assert sum(first for _, first, _ in paid) == 20


def test_partners_may_each_take_a_seat(cli):
    report = cli.json("match", "hanabi", "random", "random", "--games", "20")
    assert [len(record["seats"]) for record in report["by_seat"]] == [1] * 4
    assert "takes 1 players" in cli.error("match", "hanabi", "random", "random", "random")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " / "])
def test_a_kitchens_rows_may_end_in_any_way(end):
    written = load_game("overcooked", kitchen=end.join(["XXPXX", "O1.2O", "X...X", "XDXSX", ""]))
    assert written.tunables == load_game("overcooked").tunables
