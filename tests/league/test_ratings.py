import itertools
import math
import random
from collections import namedtuple

import choix
import numpy as np
import pytest

from arena import load_game
from arena.play.results import Result
from arena_league.rating.pairing import choose_opponents, choose_rematches, rematch_candidates
from arena_league.rating.ratings import ELO_PER_LOGIT, fit, fit_games
from arena_league.rating.results import (
    Comparisons,
    EvaluationResults,
    Rankings,
    ResultTable,
    to_comparisons,
)
from tests import toys

Comparison = namedtuple("Comparison", Comparisons._fields, defaults=(0, 1))


def series(first, second, wins, draws, losses):
    """Games with this record for `first`, split evenly over both seatings."""
    counts = [(points, n / 2) for points, n in ((1, wins), (0.5, draws), (0, losses)) if n]
    return [Comparison(first, second, points, n) for points, n in counts] + [
        Comparison(second, first, 1 - points, n) for points, n in counts
    ]


def rate(names, games, **more):
    rows = [(names.index(game.first), names.index(game.second), *game[2:]) for game in games]
    record = Comparisons(*map(np.array, zip(*rows, strict=True)))
    return fit(list(names), record, **{"anchors": names[:1]} | more)


def elos(ratings):
    return [ratings.estimate(name).elo for name in ratings.players]


def test_matches_choix():
    generator, names = np.random.default_rng(0), "abcdef"
    strengths, wins, games = generator.normal(size=6), np.zeros((6, 6)), []
    for i, j in itertools.combinations(range(6), 2):
        played = generator.integers(2000, 9000)
        wins[i, j] = generator.binomial(played, 1 / (1 + math.exp(strengths[j] - strengths[i])))
        wins[j, i] = played - wins[i, j]
        games += series(names[i], names[j], wins[i, j], 0, wins[j, i])
    expected = choix.ilsr_pairwise_dense(wins)
    assert elos(rate(names, games)) == pytest.approx(
        (expected - expected[0]) * ELO_PER_LOGIT, abs=0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize("draw_rate", [0.0, 0.6])
def test_intervals_cover_the_truth_95_times_in_100(draw_rate):
    generator, names = np.random.default_rng(1), "abcde"
    truth, advantage, covered = np.array([0, 100, 220, 260, 400]), 60, []
    for _ in range(300):
        games = []
        for i, j in itertools.permutations(range(5), 2):
            if abs(i - j) <= 2:
                score = 1 / (1 + 10 ** ((truth[j] - truth[i] - advantage) / 400))
                draws = draw_rate * 2 * min(score, 1 - score)
                chances = [score - draws / 2, draws, 1 - score - draws / 2]
                counts = zip((1, 0.5, 0), generator.multinomial(32, chances), strict=True)
                games += [Comparison(names[i], names[j], points, n) for points, n in counts if n]
        ratings = rate(names, games)
        estimates = [*map(ratings.estimate, names[1:]), *ratings.advantages()]
        true_values = [*truth[1:], advantage]
        covered.append([e.low <= t <= e.high for e, t in zip(estimates, true_values, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 5, abs=0.035)


def test_seat_advantage_is_kept_apart_from_strength():
    games = [Comparison("a", "b", 1, 7200), Comparison("a", "b", 0, 1800)]
    games += [Comparison("b", "a", 1, 800), Comparison("b", "a", 0, 200)]
    ratings = rate("ab", games)
    assert ratings.estimate("b").elo == pytest.approx(0, abs=1)
    assert ratings.advantages()[0].elo == pytest.approx(400 * math.log10(4), abs=1)


def test_a_cycle_rates_equal_and_order_does_not_matter():
    games = series("r", "s", 100, 0, 0) + series("s", "p", 100, 0, 0) + series("p", "r", 100, 0, 0)
    assert elos(rate("rps", games)) == pytest.approx([0, 0, 0], abs=1e-6)
    games += series("r", "p", 3, 5, 7)
    assert elos(rate("rps", games)) == elos(rate("rps", random.Random(0).sample(games, len(games))))


@pytest.mark.parametrize(
    ("record", "sign", "bound"),
    [((20, 0, 0), 1, "lower"), ((0, 0, 20), -1, "upper"), ((0, 20, 0), 0, None)],
)
def test_degenerate_records_stay_finite(record, sign, bound):
    ratings = rate("abc", series("b", "a", *record))
    elo, low, high = ratings.estimate("b")
    assert elo == pytest.approx(sign * 400 * math.log10(41), abs=1e-6)
    assert -2000 < low < elo - 10 < elo + 10 < high < 2000
    assert ratings.bound("b") == bound
    assert ratings.estimate("c") is None


def test_the_schedule_is_respected_and_unlinked_players_are_kept_apart():
    games = series("a", "b", 7500, 0, 2500) + series("b", "c", 7500, 0, 2500)
    ratings = rate("abcde", games + series("d", "e", 6, 0, 4), anchors="c")
    assert elos(ratings)[:3] == pytest.approx([382, 191, 0], abs=0.6)
    assert ratings.groups.tolist() == [0, 0, 0, 1, 1]


def test_a_long_ladder_of_sweeps_converges():
    names = [str(rung) for rung in range(60)]
    games = [game for a, b in itertools.pairwise(names) for game in series(b, a, 1000, 0, 0)]
    assert np.diff(elos(rate(names, games)))[1:-1] == pytest.approx(400 * math.log10(4001))


def result(lineup, scores, games=1, distinct=None):
    return Result(lineup=lineup, scores=scores, returns=scores, games=games, distinct=distinct)


def compared(results, spec, by):
    record = to_comparisons(ResultTable.of(results, "ab"), spec, by)
    return [
        ("ab"[first], "ab"[second], *rest) for first, second, *rest in zip(*record, strict=True)
    ]


def test_comparisons_by_result_by_margin_and_among_three():
    hand, spec = [result(("a", "b"), (-13, 13), games=9, distinct=2)], load_game("leduc").spec
    assert compared(hand, spec, "result") == [("a", "b", 0, 2, 0, 1)]
    assert compared([result(("a", "b"), (1, -1))], spec, "margin")[0][2] == 0.5 + 1 / 26
    three = compared([result(("a", "b", "a"), (2, 1, 1))], toys.highest().spec, "result")
    assert three == [("a", "b", 1, 0.5, 0, 1), ("b", "a", 0.5, 0.5, 1, 2)]


def test_evaluation_results_add_fresh_games_and_replace_repeatable_ones():
    evaluation = EvaluationResults()
    for scores in ((1, -1), (0, 0), (0, 0)):
        evaluation.add([result(("a", "b"), scores, 5), result(("a", "c"), scores, 5, distinct=3)])
    held = [(r.lineup[1], r.samples) for r in evaluation.table.results()]
    assert held == [("b", 5), ("b", 10), ("c", 3)]
    assert evaluation.exhausted_pairs(load_game("kuhn").spec, "abc") == {("a", "c")}
    assert evaluation.exhausted_pairs(load_game("kuhn").spec, "ab") == set()
    evaluation.changed.clear()
    evaluation.forget("b")
    assert [r.lineup for r in evaluation.table.results()] == [("a", "c")]
    assert (evaluation.changed, list(evaluation.changed_results())) == ({("a", "b")}, [])


def test_a_mean_return_is_that_of_one_seat():
    evaluation = EvaluationResults(
        [result(("a", "b", "a"), (2, 8, 4), games=2), result(("b", "b", "b"), (3, 3, 6))]
    )
    assert evaluation.mean_returns() == {
        "a": (1.5, 7, 2, 0.25),
        "b": pytest.approx((4, 26 / 3, 3, 2 / 3)),
    }


@pytest.mark.slow
def test_a_large_sparse_league_is_rated_as_dense_algebra_would(monkeypatch):
    generator, names, games = np.random.default_rng(0), [str(n) for n in range(600)], []
    for own in range(1, 600):
        for other in {own - 1, generator.integers(own), max(0, own - 3)}:
            games += series(names[own], names[other], *generator.multinomial(64, [0.5, 0.2, 0.3]))
    ratings = rate(names, games)
    assert ratings.covariance._solve.__self__._core[0].shape[0] < 300
    monkeypatch.setattr("arena_league.rating.likelihood.SPARSE", 0)
    dense = rate(names, games)
    whole = dense.covariance.columns(range(602))
    np.testing.assert_allclose(ratings.logits, dense.logits, atol=1e-8)
    np.testing.assert_allclose(ratings.covariance.columns(range(602)), whole, atol=1e-7)
    np.testing.assert_allclose(ratings.variances, whole.diagonal(), atol=1e-7)
    centring = np.eye(600) - 1 / 600
    centred = (centring @ whole[:600, :600] @ centring).diagonal()
    np.testing.assert_allclose(ratings.centred().variances[:600], centred, atol=1e-7)
    candidates = rematch_candidates(names, ratings, generator)
    assert len(set(candidates)) == 128
    assert names[ratings.variances.argmax()] in candidates


def test_evaluation_goes_where_it_tells_most():
    games = series("a", "b", 5000, 0, 5000) + series("c", "d", 3000, 0, 7000)
    ratings = rate("abcd", games + series("b", "c", 2, 0, 2))
    (pair,) = choose_rematches("abcd", ratings, count=1, games=64, exhausted=[])
    assert pair[0] in "ab"  # across the weak link
    assert pair[1] in "cd"
    assert pair not in choose_rematches("abcd", ratings, count=2, games=64, exhausted=[pair])
    pairs = choose_opponents(
        "new", "abcd", ratings, guess=5.0, count=2, generator=np.random.default_rng(0)
    )
    assert pairs[0] == ("new", "d")
    assert len(set(pairs)) == 2


def rankings_of_three(generator, logits, count):
    """Finishing orders of three, drawn by Plackett-Luce, and their fit."""
    names, orders = [str(player) for player in range(len(logits))], []
    results = []
    for _ in range(count):
        table = generator.permutation(len(logits))[:3]
        scores = (logits[table] + generator.gumbel(size=3)).argsort().argsort()
        orders.append(table[np.argsort(-scores)].tolist())
        results.append(result(tuple(map(str, table)), tuple(scores)))
    return orders, fit_games(
        names, ResultTable.of(results), toys.highest().spec, by="result", anchor="0"
    )


def test_three_sides_match_choix():
    orders, ratings = rankings_of_three(
        np.random.default_rng(0), np.array([0, 1, -0.5, 0.3, 2]), 4000
    )
    theirs = choix.ilsr_rankings(5, orders)
    assert elos(ratings) == pytest.approx((theirs - theirs[0]) * ELO_PER_LOGIT, abs=1)


@pytest.mark.slow
def test_intervals_for_three_sides_cover_the_truth():
    generator, logits = np.random.default_rng(1), np.array([0, 0.5, -0.5, 1])
    found = [rankings_of_three(generator, logits, 150)[1].estimate("3") for _ in range(200)]
    assert 0.91 <= np.mean([low <= ELO_PER_LOGIT <= high for _, low, high in found]) <= 0.985


def test_plackett_luce_for_two_sides_with_ties_is_bradley_terry():
    games = series("a", "b", 30, 40, 10) + series("b", "c", 20, 6, 50)
    rows = [(["abc".index(n) for n in g[:2]], (g.points, 0.5), g.games) for g in games]
    rankings = Rankings(*map(np.array, zip(*rows, strict=True)))
    pairwise, ranked = rate("abc", games), rate("abc", games, rankings=rankings)
    np.testing.assert_allclose(ranked.logits, pairwise.logits, atol=1e-9)
    np.testing.assert_allclose(
        *(r.covariance.columns(range(5)) for r in (ranked, pairwise)), atol=1e-9
    )


@pytest.mark.parametrize("ranked", [False, True])
def test_a_pair_of_games_is_one_sample(ranked):
    pairs = [(1, 1)] * 500 + [(0, 0)] * 400 + [(1, 0.5)] * 60 + [(0.5, 0)] * 40  # the first seat's
    games = [
        Comparison(*names, points, 1)
        for pair in pairs
        for names, points in zip(("ba", "ab"), pair, strict=True)
    ]
    rows = [(["ab".index(name) for name in game[:2]], (game.points, 0.5), 1) for game in games]
    more = {"rankings": Rankings(*map(np.array, zip(*rows, strict=True)))} if ranked else {}
    alone = rate("ab", games, **more).estimate("b")
    paired = rate("ab", games, clusters=np.arange(2000) // 2, **more).estimate("b")
    error = np.std([(own + 1 - other) / 2 for own, other in pairs], ddof=1) / math.sqrt(1000)
    assert paired.elo == pytest.approx(alone.elo)
    assert paired.high - paired.elo == pytest.approx(1.96 * error * 4 * ELO_PER_LOGIT, rel=0.03)
    assert rate("ab", games, clusters=np.full(2000, -1), **more).estimate("b") == pytest.approx(
        alone
    )


def test_players_that_have_varied_keep_their_games_when_a_series_repeats_by_luck():
    evaluation = EvaluationResults([result(("a", "b"), (1, -1), 3), result(("a", "b"), (0, 0))])
    evaluation.add([result(("a", "b"), (1, -1), 4, distinct=1)])
    assert [r.samples for r in evaluation.table.results()] == [7, 1]
