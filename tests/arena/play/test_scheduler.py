import numpy as np
import pytest

from arena import ArenaError, Decision, Policy, load_game, load_player, make_env, sample
from arena.play.lineups import rotations
from arena.play.match import play_series
from arena.play.results import merged_by_ranking
from arena.play.scheduler import Scheduler
from tests import toys
from tests.toys import Always


class Biased(Policy):
    """Prefers one column, and notes the size of each call."""

    def __init__(self, column):
        self.column, self.calls = column, []

    def act(self, request):
        self.calls.append(len(request.seat))
        logits = np.zeros(request.mask.shape)
        logits[:, self.column] = 2 + request.observation[:, 0].sum(axis=(1, 2)) % 2
        return Decision(action=sample(logits, request.mask, request.key).action)


def test_a_mixed_batch_plays_the_same_games_as_one_at_a_time():
    game = load_game("connect4")
    pairings = [rotations(game.spec, pair) for pair in ("ab", "cd", "ac", "db")]

    def play(batch):
        policies = {name: Biased(column) for column, name in enumerate("abcd")}
        return play_series(game, policies, pairings, 16, seed=7, batch=batch), policies

    (together, policies), (singly, _), (ragged, _) = play(64), play(1), play(13)
    assert together == singly == ragged
    assert sum(result.games for result in together) == 64
    assert all(0 < len(policy.calls) <= 42 for policy in policies.values())


def test_a_seat_keeps_its_policy_for_a_whole_game():
    env = make_env(toys.short_or_long(), 32)
    policies = {"zero": Always(action=0), "old": Always(action=1), "new": Always(action=3)}
    scheduler = Scheduler(env, policies, [("old", "zero"), ("new", "zero")])
    env.reset(0)
    for step in range(120):
        if step == 10:
            scheduler.seat_next(np.ones(32, int))
        scheduler.step()
    # Seat 0 moves 2 or 25 times, so any other sum would be a game shared between two policies.
    sums = {(result.lineup[0], result.scores[0]) for result in scheduler.results()}
    assert sums == {("old", 2), ("old", 25), ("new", 6), ("new", 75)}


def test_memory_follows_its_seat_and_is_cleared_between_games():
    class Counter(Policy):
        memory_size = 1

        def act(self, request):
            turns_taken = request.observation[:, 0] // 2
            np.testing.assert_array_equal(request.memory[:, 0], turns_taken)
            np.testing.assert_array_equal(request.start, turns_taken == 0)
            return Decision(action=np.zeros_like(request.seat), memory=request.memory + 1)

    env = make_env(toys.short_or_long(), 8)
    scheduler = Scheduler(env, {"counter": Counter()}, [("counter", "counter")])
    env.reset(0)
    for _ in range(110):
        scheduler.step()
    assert sum(result.games for result in scheduler.results()) > 16


def test_an_eliminated_seat_is_not_asked_again():
    env = make_env(toys.relay(), 1)
    scheduler = Scheduler(env, {"bot": Always()}, [("bot",) * 4])
    env.reset(0)
    asked = [scheduler.step()[0].request.seat.tolist() for _ in range(4)]
    assert asked == [[0, 1, 2, 3], [1, 2, 3], [1, 2, 3], [0, 1, 2, 3]]


def test_no_game_is_lost_when_the_buffer_wraps():
    game = load_game("kuhn")
    policies = {name: load_player(game, "random") for name in "ab"}
    results = play_series(game, policies, [rotations(game.spec, "ab")], 100_001, seed=0)
    assert sum(result.games for result in results) == 100_001
    assert len(results) == 8
    assert all(result.returns[0] == result.games * result.scores[0] for result in results)


@pytest.mark.parametrize(
    ("action", "message"),
    [(0, "Player 'bad' made an illegal move. Seat 0 played 0"), (0.5, "'bad' must give 1 integer")],
)
def test_a_misbehaving_player_is_named(action, message):
    policies = {"bad": Always(action=action), "good": toys.FirstLegal()}
    with pytest.raises(ArenaError, match=message):
        play_series(load_game("tictactoe"), policies, [[("bad", "good")]], 1, seed=0, opening=0)


def test_games_that_reach_the_step_limit_are_counted_as_cut():
    policies = {"a": Always(), "b": Always()}
    for game, cut in ((toys.endless(), 5), (load_game("rps"), 0)):  # rps ends on its last step
        results = play_series(game, policies, [[("a", "b")]], 5, seed=0, opening=0, batch=2)
        assert [result.cut for result in merged_by_ranking(results)] == [cut]


def test_repeats_are_found_across_batches_of_uneven_games():
    class Undeclared(toys.FirstLegal):
        deterministic = False

    game, policies = load_game("tictactoe"), {"a": Undeclared(), "b": Undeclared()}
    results = play_series(game, policies, [[("a", "b")]], 300, seed=0, opening=1, batch=16)
    assert sum(result.distinct for result in results) == 9
