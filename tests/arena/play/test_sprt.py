import numpy as np
import pytest
from scipy.optimize import minimize

import arena
from arena.play.sprt import Sprt
from tests import toys
from tests.support import TOYS


def pair_chances(elo, draws):
    score = 1 / (1 + 10 ** (-elo / 400))
    game = [1 - score - draws / 2, draws, score - draws / 2]
    return np.convolve(game, game)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("elo0", "elo1", "draws"),
    [pytest.param(0, 30, 0.0, marks=pytest.mark.exhaustive), (-20, 100, 0.6)],
)
def test_both_error_rates_are_near_five_percent_and_not_above(elo0, elo1, draws):
    generator, trials = np.random.default_rng(0), 500
    for truth, mistake in ((elo0, "H1"), (elo1, "H0")):
        mistakes = 0
        for _ in range(trials):
            test = Sprt(elo0=elo0, elo1=elo1)
            while not test.accepted:
                test.add(generator.multinomial(test.next_batch(), pair_chances(truth, draws)))
            mistakes += test.accepted == mistake
        assert 0 < mistakes / trials < 0.05 + 2 * np.sqrt(0.05 * 0.95 / trials)


def test_the_ratio_is_that_of_the_constrained_maxima():
    counts, test = np.array([10, 60, 150, 80, 20]), Sprt(elo0=0, elo1=20)
    test.add(counts)

    def best(elo):
        mean = 1 / (1 + 10 ** (-elo / 400))
        rules = {"type": "eq", "fun": lambda p: [p.sum() - 1, p @ np.linspace(0, 1, 5) - mean]}
        loss = lambda p: -counts @ np.log(p) / 320  # noqa: E731
        return (
            -320
            * minimize(loss, counts / 320, bounds=[(0.01, 1)] * 5, constraints=rules, tol=1e-13).fun
        )

    assert test.llr == pytest.approx(best(20) - best(0), abs=1e-3)


def test_a_match_stops_when_decided(cli):
    stronger = cli.json("match", "connect4", "greedy", "random", "--sprt", 0, 50)
    equal = cli.json("match", "connect4", "random", "random", "--sprt", 0, 50)
    assert (stronger["sprt"]["accepted"], equal["sprt"]["accepted"]) == ("H1", "H0")
    assert stronger["games"] == 2 * sum(stronger["sprt"]["pairs"]) < 200
    short = cli("match", "connect4", "random", "random", "--sprt", -1, 1, "--games", 51)
    assert "Undecided, after 50 games" in short.stdout
    assert "ELO0 below ELO1" in cli.error("match", "kuhn", "random", "random", "--sprt", 5, 0)
    three = "--plugin", TOYS, "match", "highest", *["random"] * 3, "--sprt", 0, 5
    assert "two teams" in cli.error(*three)


def test_repeated_games_decide_nothing():
    players = [toys.Always(action=1), toys.Always(action=0)]
    test = arena.match("rps", players, sprt=(0, 10), opening=0).sprt
    assert (test.accepted, test.pairs) == (None, [0, 0, 0, 0, 1])
