"""The uncertainty of Nash and alpha-rank, and the warning of a bad fit."""

import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from arena_league.leaderboard import format_return
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.metagame import nash
from arena_league.rating.resampling import equilibria
from tests.league.test_ratings import rate, series


def misfits(names, games):
    warnings = build_leaderboard(rate(names, games)).warnings
    return [warning for warning in warnings if warning["kind"] == "misfit"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (5, 9), (40, 40)])
def test_the_batched_solver_agrees_with_linear_programming(shape):
    payoffs = np.random.default_rng(0).normal(size=(3, *shape))
    for table, own, other in zip(payoffs, *equilibria(payoffs), strict=True):
        np.testing.assert_allclose(np.r_[own, other], np.concatenate(nash(table)), atol=0.01)


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (2, 5), (5, 3), (12, 12)])
def test_the_batched_solver_copes_with_ties(shape):
    payoffs = np.random.default_rng(0).choice([-0.5, 0, 0.5], (300, *shape))
    own, other = equilibria(payoffs)
    gaps = (payoffs @ other[..., None]).max(axis=1) - (own[:, None] @ payoffs).min(axis=2)
    assert gaps.max() < 0.01


def test_no_identical_player_is_surely_the_whole_equilibrium(cli):
    command = "tournament", "tictactoe", *["random"] * 4
    board = cli.json(*command, "--csv", "table.csv")
    for member, key in itertools.product(board["members"], ("nash", "alpha_rank")):
        assert member[f"{key}_low"] <= min(0.25, member[key])
        assert member[key] <= member[f"{key}_high"] <= 1
    assert (board["pairs"], board["filled_pairs"]) == (6, 0)
    assert [record["games"] for record in board["by_seat"]] == [300] * 8
    rows = csv.DictReader(Path("table.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["nash_high"]) for row in rows] == [m["nash_high"] for m in board["members"]]
    assert "(0 to 100)" in cli(*command).stdout


def test_a_member_without_games_comes_after_those_with_negative_returns():
    details = {"b": {"mean_return": -9.0}, "c": {"mean_return": -2.0}}
    board = build_leaderboard(rate("abcde", series("d", "e", 1, 0, 1)), details=details)
    assert [(m.name, format_return(m)) for m in board.members[2:]] == [
        ("c", "-2.00"),
        ("b", "-9.00"),
        ("a", "unrated"),
    ]


def test_a_clear_winner_is_sure_and_filled_pairs_are_counted():
    games = series("a", "b", 900, 0, 100) + series("b", "c", 900, 0, 100)
    board = build_leaderboard(rate("abc", games))
    assert [(m.nash_low, m.nash_high) for m in board.members] == [(1, 1), (0, 0), (0, 0)]
    assert [m.filled_pairs for m in board.members] == [1, 0, 1]
    assert (board.pairs, board.filled_pairs) == (3, 1)


@pytest.mark.parametrize("wins", [6, 14])
def test_a_highly_rated_member_that_lost_to_random_is_a_misfit(wins):
    ladder = ["random", "a", "b", "c", "d"]
    games = [g for x, y in itertools.combinations(ladder, 2) for g in series(y, x, 100, 0, 28)]
    games += series("new", "d", 100, 0, 28) + series("new", "c", 110, 0, 18)
    (warning,) = misfits([*ladder, "new"], games + series("new", "random", wins, 0, 32 - wins))
    assert warning["members"] == ["new", "random"]
    assert f"scored {wins / 32:.2f} against random (+0)" in warning["message"]


def test_transitive_results_are_no_misfit():
    generator, names = np.random.default_rng(0), "abcdefgh"
    pairs = list(itertools.combinations(range(8), 2))
    for games in (4, 64, 10_000):
        logistic = [generator.binomial(games, expit((j - i) / 3)) for i, j in pairs]
        flat = [generator.binomial(games, 0.7) for _ in pairs]  # no steeper for a longer lead
        level_top = [generator.binomial(games, 0.5 if i else 0.55 + j / 20) for i, j in pairs]
        for wins in (logistic, flat, level_top):
            played = [
                game
                for (i, j), won in zip(pairs, wins, strict=True)
                for game in series(names[j], names[i], won, 0, games - won)
            ]
            assert not misfits(names, played)
