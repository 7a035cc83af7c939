"""Balance, on games whose answers are known exactly."""

from itertools import permutations, product
from pathlib import Path

import numpy as np
import pytest

import arena
import arena_league
from arena import Seat, rule
from arena_league.balancing.estimates import Ratios
from tests import plain, toys


def covers(estimate, truth, low="low", high="high"):
    """Whether the truth is within twice the interval's reach, which must be short."""
    ends = estimate[low], estimate[high]
    return abs(truth - sum(ends) / 2) <= ends[1] - ends[0] < 0.2


def test_random_tic_tac_toe(cli):
    found = cli.json("balance", "tictactoe", "random", "--games", 20_000, "--by", "moves")
    first, draws = 737 / 1260, 8 / 63
    lengths = {5: 2 / 21, 6: 37 / 420, 7: 37 / 140, 8: 1 / 5, 9: 37 / 105}
    assert covers(found["seats"][0], first + draws / 2)
    assert found["seats"][0]["score"] + found["seats"][1]["score"] == pytest.approx(1)
    assert covers(found["draw_rate"], draws)
    assert (found["draws"], found["cut"]) == (round(20_000 * found["draw_rate"]["value"]), 0)
    assert covers(found["lengths"], sum(steps * share for steps, share in lengths.items()))
    assert {n: count / 20_000 for n, count in found["lengths"]["counts"]} == pytest.approx(
        lengths, abs=0.01
    )
    assert covers(found["skill"], 0.5)
    assert found["luck"]["value"] == 0
    assert sum(each["played"] for each in found["actions"]) == round(
        20_000 * found["lengths"]["mean"]
    )
    assert found["by"]["at"] == "end"
    assert [row["score"] for row in found["by"]["rows"][:4]] == [1, 0, 1, 0]


def test_random_kuhn_by_the_card_dealt(cli):
    found = cli.json("balance", "kuhn", "random", "--games", 20_000, "--by", "cards")

    def returns(a, b):
        """Seat 0's for eight equally likely lines: pp pp pbp pbb bp bp bb bb."""
        won = 1 if a > b else -1
        return np.array([won, won, -1, 2 * won, 1, 1, 2 * won, 2 * won])

    table = np.array([returns(*deal) for deal in permutations(range(3), 2)])
    assert covers(found["seats"][0], table.mean(), "return_low", "return_high")
    assert covers(found["luck"], table.mean(axis=1).var() / table.var())
    for card, row in enumerate(found["by"]["rows"][:3]):
        own = table[2 * card : 2 * card + 2]
        assert (row["seat"], row["value"]) == (0, card)
        assert covers(row, (own > 0).mean())
        assert covers(row, own.mean(), "return_low", "return_high")
    solved = cli.json("balance", "kuhn", "cfr", "--games", 20_000)
    assert covers(solved["seats"][0], -1 / 18, "return_low", "return_high")
    assert solved["margin"]["low"] > 0.1
    assert all(covers(action["use"], 0.5) for action in found["actions"])
    other = cli.json("balance", "kuhn", "random", "--by", "cards[1]")["by"]["rows"]
    assert other[0]["score"] > 0.8 > 0.35 > other[2]["score"]


def test_perfect_play_beside_other_rules_and_its_page(cli):
    arguments = "tictactoe", "minimax,depth=9", "--against", "kuhn", "random", "--games", 100
    found = cli.json("balance", *arguments, "--out", "page.html")
    assert (found["draws"], found["distinct_games"] > 50, found["against"]["draws"]) == (
        100,
        True,
        0,
    )
    assert found["skill"]["low"] > 0.8
    assert all(
        text in Path("page.html").read_text() for text in ("score B", "<td>bet</td>", "image/png")
    )
    assert "score A" in cli("balance", *arguments).stdout


def test_a_player_that_repeats_itself_is_given_openings_and_no_false_certainty():
    game = arena.load_game("tictactoe")
    (first := toys.FirstLegal(game)).deterministic = True
    varied, fixed = (arena_league.balance(game, first, opening=n) for n in (None, 0))
    assert (varied.opening, varied.unopened, varied.distinct_games <= 72) == (2, [1, 0], True)
    assert varied.seats[0].high - varied.seats[0].low > 0.15
    assert (fixed.distinct_games, fixed.seats[0].score) == (1, 1)
    assert fixed.seats[0].low < 0.5
    assert [each.played for each in fixed.actions] == [1000] * 7 + [0] * 2


def test_cut_games_are_counted():
    found = arena_league.balance(toys.endless(), "random", games=10)
    assert (found.cut, found.cut_rate.value, found.lengths.counts) == (10, 1, [(3, 10)])


def gloves(members, names):
    """The team earns 1 if member 0 works with member 1 or 2. The others make no difference."""

    @rule
    def step(state, actions, rewards, rng):
        for seat in range(members):
            rewards[seat] = actions[0] == 1 and (actions[1] == 1 or actions[2] == 1)
        return True

    return toys.toy(step, seats=(Seat(0),) * members, acts=toys.everyone, action_names=names)


def test_shapley_credit():
    def credit(members, names, games):
        game = gloves(members, names)
        found = arena_league.balance(game, lambda observation, mask: 1, games=games)
        return found.absent, [each.value for each in found.credit]

    exact = [2 / 3, 1 / 6, 1 / 6, 0, 0]
    assert credit(4, ("idle", "work"), 4) == ("idle", pytest.approx(exact[:4]))
    _, sampled = credit(5, ("idle", "work"), 4000)
    assert (sampled, sum(sampled), sampled[3:]) == (
        pytest.approx(exact, abs=0.04),
        pytest.approx(1),
        [0, 0],
    )

    def value(present):
        works = [[1] if member in present else [0, 1] for member in range(3)]
        return np.mean([a and (b or c) for a, b, c in product(*works)])

    gains = [value(o[: o.index(0) + 1]) - value(o[: o.index(0)]) for o in permutations(range(3))]
    absent, found = credit(4, ("left", "right"), 4000)
    assert (absent, found[0], found[3]) == ("random", pytest.approx(np.mean(gains), abs=0.04), 0)


def test_the_interval_of_a_share_of_turns_allows_for_games_that_differ():
    generator, ratios = np.random.default_rng(0), Ratios(400)
    turns = generator.integers(1, 40, (60, 400))
    ratios.add(generator.binomial(turns, generator.beta(0.6, 1.4, turns.shape)), turns)
    found = [ratios.estimate(index, 1) for index in range(400)]
    assert 0.92 < np.mean([each.low < 0.3 < each.high for each in found]) < 0.98


def test_a_field_of_a_class():
    found = arena_league.balance(
        arena.load_game(plain.Noughts), "random", games=60, by="board[1][1]"
    )
    assert len({row.value for row in found.by.rows}) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--by", "card"), "has no field 'card'. Did you mean 'cards'?"),
        (("--by", "cards[2]"), "has no field 'cards[2]'"),
        (("--games", 0), "takes 1 to 4,194,304 games, not 0"),
        (("--against", "kun", "random"), "Did you mean 'kuhn'?"),
    ],
)
def test_mistakes(cli, flags, message):
    assert message in cli.error("balance", "kuhn", "random", *flags)
