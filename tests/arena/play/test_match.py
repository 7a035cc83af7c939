from dataclasses import replace

import pytest
from scipy import stats

import arena
import arena_league
from arena.play.match import wilson_interval
from tests import toys
from tests.support import TOYS
from tests.toys import Always, FirstLegal


def record(player):
    return player.wins, player.draws, player.losses


def test_seats_are_rotated():
    first, second = arena.match(
        "tictactoe", [FirstLegal(), FirstLegal()], games=10, opening=0
    ).players
    assert record(first) == record(second) == (5, 0, 5)
    assert first.name != second.name


def test_random_tictactoe_has_its_known_share_of_draws():
    player = arena.match("tictactoe", ["random", "random"], games=50_000).players[0]
    assert stats.binomtest(player.draws, 50_000, 8 / 63).pvalue > 0.001
    assert player.wins != player.losses  # seat-swapped games are not copies of each other


def test_repeated_games_count_as_one_sample():
    players = [FirstLegal(), FirstLegal()]
    repeated = arena.match("connect4", players, games=100, opening=0)
    assert (repeated.games, repeated.distinct_games) == (100, 2)
    assert repeated.players[0].high - repeated.players[0].low > 0.8

    opened = arena.match("connect4", players, games=100)
    assert opened.distinct_games > 80
    assert opened.players[0].score == 0.5  # each opening was played from both seats


def test_results_come_from_outcomes_not_rewards():
    plain, punished = (
        arena.match(toys.relay(penalty=penalty), ["random", "random"], games=200).players[0]
        for penalty in (0, 5)
    )
    assert record(plain) == record(punished)
    assert (plain.mean_return, punished.mean_return) == (0, -12.5)


def test_three_players():
    players = [Always(action=2), Always(action=2), Always(action=1)]
    report = arena.match(toys.highest(), players, games=9)
    assert [record(player) for player in report.players] == [(0, 9, 0), (0, 9, 0), (0, 0, 9)]
    assert [(p.score, p.mean_return) for p in report.players] == [(0.75, 2), (0.75, 2), (0, 1)]


@pytest.mark.parametrize(("wins", "games"), [(0, 20), (20, 20), (7, 30)])
def test_interval_matches_scipy(wins, games):
    expected = stats.binomtest(wins, games).proportion_ci(method="wilson")
    assert wilson_interval(wins / games, games) == pytest.approx(tuple(expected), abs=1e-6)


def test_search_is_refused_where_it_would_see_hidden_cards():
    game = toys.toy(arena.rule(lambda *_: True), traits={"hidden_information": True})
    with pytest.raises(arena.ArenaError, match="no `resample` rule"):
        arena.load_player(game, "greedy")


class Undeclared(FirstLegal):
    deterministic = False


def test_fixed_players_are_found_out_whatever_they_declare():
    report = arena.match("connect4", [Undeclared(), Undeclared()])
    assert (report.games, report.distinct_games, report.samples) == (1000, 2, 2)
    expected = stats.binomtest(1, 2).proportion_ci(method="wilson")
    assert (report.players[0].low, report.players[0].high) == pytest.approx(tuple(expected))
    assert [warning["kind"] for warning in report.warnings] == ["repeats"]


def test_repeats_that_come_by_luck_are_evidence(cli):
    report = cli.json("match", "rps,rounds=1", "random", "random", "--games", 10_000)
    assert (report["distinct_games"], report["samples"], report["warnings"]) == (18, 10_000, [])
    player = report["players"][0]
    assert player["high"] - player["low"] == pytest.approx(2 * 1.96 / 6**0.5 / 100, rel=0.06)

    liar = arena.load_player(arena.load_game("rps,rounds=1"), "random")
    liar.deterministic = True
    assert arena.match("rps,rounds=1", [liar, liar]).samples == 1000


def test_chance_that_changes_the_result_makes_games_differ():
    report = arena.match("kuhn", [Always(), Always()])  # both check, and either card may be higher
    assert (report.distinct_games, report.samples, report.warnings) == (4, 1000, [])


def test_results_by_seat(cli):
    command = "--plugin", TOYS, "match", "tictactoe", "first", "first", "--opening", 0, "--games", 5
    report = cli.json(*command)
    rows = [(r["team"], r["wins"], r["losses"], r["score"]) for r in report["by_seat"]]
    assert rows == [(0, 3, 0, 1), (1, 0, 2, 0), (0, 2, 0, 1), (1, 0, 3, 0)]
    assert [player["score"] for player in report["players"]] == [0.6, 0.4]
    assert "first 1 0 0 2 0.000 -1.000" in " ".join(cli(*command).stdout.split())


def test_cut_games_are_counted_and_warned_of():
    game = arena.load_game("tictactoe")
    short = replace(game, spec=replace(game.spec, step_limit=4))
    for report in (
        arena.match(short, ["random"] * 2, games=50),
        arena_league.tournament(short, ["random"] * 2, games=50),
    ):
        assert report.cut == 50
        assert report.warnings[-1]["message"].startswith("Most games were cut at the step limit")
    assert arena.match(game, ["random"] * 2).cut == 0
