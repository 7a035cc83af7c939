import math
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest

import arena
import arena_league
from arena.play.seatings import seatings
from tests import toys
from tests.toys import Always


@cache
def robbery():
    """Each of three seats may take a point from the next."""

    @arena.rule
    def step(state, actions, rewards, rng):
        for seat in range(3):
            state.held[seat] = rewards[seat] = actions[seat] - actions[(seat + 2) % 3]
        return True

    @arena.rule
    def outcome(state, scores):
        for seat in range(3):
            scores[seat] = state.held[seat]

    return toys.toy(
        step,
        fields=[("held", np.int64, (3,))],
        seats=arena.rivals(3),
        acts=toys.everyone,
        outcome=outcome,
        step_limit=1,
        traits={"simultaneous": True},
    )


def table_of(teams):
    return replace(arena.load_game("rps").spec, seats=arena.rivals(teams))


@pytest.mark.parametrize(("teams", "games"), [(3, 1), (4, 1), (5, 120), (6, 1000)])
def test_few_teams_play_every_order(teams, games):
    players = "abcdef"[:teams]
    assert sorted(seatings(table_of(teams), players, games)) == sorted(permutations(players))


@pytest.mark.parametrize(("teams", "games"), [(5, 50), (6, 1), (6, 500), (8, 1000), (9, 1)])
def test_many_teams_take_each_seat_and_follow_each_other_equally_often(teams, games):
    players = tuple("abcdefghi"[:teams])
    lineups = seatings(table_of(teams), players, games)
    assert lineups[0] == players
    assert len(lineups) < math.factorial(teams)
    seats = Counter(each for lineup in lineups for each in enumerate(lineup))
    follows = Counter(
        (lineup[seat - 1], lineup[seat]) for lineup in lineups for seat in range(teams)
    )
    assert set(seats.values()) == {len(lineups) / teams}
    assert set(follows.values()) == {len(lineups) / (teams - 1)}


@pytest.mark.parametrize("teams", [3, 4, 5, 6, 9])
def test_two_players_at_a_larger_table_could_swap_names_unnoticed(teams):
    lineups = seatings(table_of(teams), "ab")
    assert Counter(lineups) == Counter(seatings(table_of(teams), "ba"))
    assert {lineup.count("a") for lineup in lineups} == {teams // 2, (teams + 1) // 2}


@pytest.mark.parametrize("games", [6, 7, 10, 600])
def test_identical_players_score_alike_whatever_their_neighbours(games):
    players = [Always(action=1), Always(), Always()]
    report = arena.match(robbery(), players, games=games)
    assert report.games == games
    assert [(p.score, p.mean_return) for p in report.players] == [(1, 1), *[(0.25, -0.5)] * 2]
    assert report.warnings == []
    _, second, third = arena_league.tournament(robbery(), players, games=games).members
    assert second.elo == pytest.approx(third.elo, abs=1e-6)


def test_too_few_games_for_the_seatings_draw_a_warning():
    (warning,) = arena.match(robbery(), ["random"] * 3, games=4).warnings
    assert "--games 6" in warning["message"]


def test_a_tournament_counts_whole_games_for_three():
    board = arena_league.tournament(robbery(), ["random"] * 3, games=100)
    assert [member.games for member in board.members] == [100] * 3
