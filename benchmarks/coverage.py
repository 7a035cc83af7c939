"""How often each 95% interval that Arena prints holds the true value.

Where real games are played, the truth comes from symmetry or from one very long series.
"""

import time
from itertools import combinations, permutations

import numpy as np
from scipy import stats
from scipy.special import expit

import arena
import arena_league
from arena.play.match import play_series
from arena.play.seatings import seatings
from arena_league.assessment.exploitability import measured_gain
from arena_league.assessment.responses import TARGET
from arena_league.assessment.statistics import improvement_interval, iqm_intervals
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.metagame import alpha_rank, nash
from arena_league.rating.ratings import ELO_PER_LOGIT, fit, fit_games
from arena_league.rating.results import Comparisons, ResultTable
from tests.toys import pile

LONG, LONG_SEED = 100_000, 1 << 40
GENERATOR = np.random.default_rng(0)


class Liking(arena.Policy):
    """Plays the legal action that it likes most, and breaks ties at random. It declares nothing."""

    def __init__(self, *likes):
        self.likes = np.array(likes, float)

    def act(self, request):
        logits = np.broadcast_to(100 * self.likes, request.mask.shape).copy()
        return arena.Decision(action=arena.sample(logits, request.mask, request.key).action)


def fixed(seed):
    """Return a player of tic-tac-toe that uses no chance."""
    return Liking(*np.random.default_rng(seed).permutation(9))


def show(what, case, intervals, truth):
    """Print a row. `intervals` is [trials, ..., 2], and `truth` broadcasts to [trials, ...]."""
    low, high = np.moveaxis(np.array(intervals, float), -1, 0)
    covered = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    print(f"| {what} | {case} | {len(low):,} | {covered.mean():.1%} |", flush=True)


def matches():
    ties = Liking(1, 0, 1, 0, 2, 0, 0, 0, 0), Liking(3, 4, 5, 6, 7, 8, 8, 2, 1)
    cases = [
        ("Kuhn, random players", "kuhn", ["random"] * 2, {}),
        ("the same, 20 games", "kuhn", ["random"] * 2, {"games": 20}),
        ("Kuhn, a fixed player and a random one", "kuhn", [Liking(0, 1), "random"], {}),
        ("one round of rock, paper, scissors", "rps,rounds=1", ["random"] * 2, {}),
        ("tic-tac-toe, players that only break ties at random", "tictactoe", ties, {}),
        ("tic-tac-toe, fixed players, openings", "tictactoe", [fixed(0), fixed(1)], {"opening": 4}),
        ("three random players at a pile of stones", pile(), ["random"] * 3, {}),
    ]
    for case, name, players, options in cases:
        game = arena.load_game(name)

        def play(seed, game=game, players=players, **options):
            return arena.match(game, players, seed=seed, **{"games": 200} | options).players[0]

        truth = play(LONG_SEED, **options | {"games": LONG}).score
        found = [play(seed, **options) for seed in range(500)]
        show("`match` score", case, [(each.low, each.high) for each in found], truth)


def tournaments():
    fours = [fixed(seed) for seed in range(4)]
    cases = [
        ("tic-tac-toe, fixed players, openings", "tictactoe", fours, {"opening": 4}),
        ("Kuhn by margin", "kuhn", [Liking(0, 1), Liking(1, 0), "random"], {"margin": True}),
        ("three random players at a pile of stones", pile(), ["random"] * 3, {}),
    ]
    for case, name, players, options in cases:
        game = arena.load_game(name)

        def play(seed, games, game=game, players=players, options=options):
            board = arena_league.tournament(game, players, games=games, seed=seed, **options)
            rated = sorted((m.name, m.elo, m.low, m.high) for m in board.members if m.low < m.high)
            seats = [(each["elo"], each["low"], each["high"]) for each in board.seat_advantage]
            return np.array([row[1:] for row in rated]), np.array(seats)

        truths, found = play(LONG_SEED, LONG // 2), [play(seed, 200) for seed in range(150)]
        for index, what in enumerate(("`tournament` Elo", "`tournament` seat advantage")):
            show(what, case, [each[index][:, 1:] for each in found], truths[index][:, 0])


def league():
    """Rate members as a league does: each meets three earlier ones, and only totals are kept."""
    game, names = arena.load_game("tictactoe"), [f"member {index}" for index in range(8)]
    policies = {name: Liking(*GENERATOR.integers(3, size=9) / 100) for name in names}
    pairs = [pair for pair in combinations(range(8), 2) if pair[1] - pair[0] <= 3]
    pairings = [seatings(game.spec, [names[own], names[other]]) for own, other in pairs]

    def play(seed, games):
        table = ResultTable.of(play_series(game, policies, pairings, games, seed))
        ratings = fit_games(names, table, game.spec, by="result", anchor=names[0])
        return np.array([*map(ratings.estimate, names[1:]), *ratings.advantages()])

    truth, found = play(LONG_SEED, LONG // 4)[:, 0], np.array([play(s, 64) for s in range(250)])
    case = "tic-tac-toe, 8 members, 64 games a pair"
    show("league Elo", case, found[:, :-1, 1:], truth[:-1])
    show("league seat advantage", case, found[:, -1, 1:], truth[-1])


def rated(first, second, chances, draws=0.0, clusters=None):
    """Return the ratings from one game for each first player's chance."""
    drawn = GENERATOR.random(len(first)) < draws * 2 * np.minimum(chances, 1 - chances)
    share = draws * np.minimum(chances, 1 - chances)
    won = GENERATOR.random(len(first)) * (1 - 2 * share) < chances - share
    ones, names = np.ones_like(first), [str(each) for each in range(first.max() + 1)]
    games = Comparisons(first, second, np.where(drawn, 0.5, won), 1.0 * ones, 0 * ones, ones)
    return fit(names, games, anchors=names[:1], clusters=clusters)


def files():
    logits, seat = np.linspace(-1, 1, 6), 0.2
    first, second = np.repeat(list(permutations(range(6), 2)), 10, axis=0).T
    chances = expit(logits[first] - logits[second] + seat)
    found = [rated(first, second, chances, draws=0.5).centred() for _ in range(300)]
    case = "6 players, 20 games a pair, with draws"
    elos = [[each.estimate(name)[1:] for name in each.players] for each in found]
    show("`rate` Elo", case, elos, logits * ELO_PER_LOGIT)
    seats = [each.advantages()[0][1:] for each in found]
    show("`rate` seat advantage", case, seats, seat * ELO_PER_LOGIT)

    # An opening favours one side a great deal, whoever has it.
    score = expit(0.5 + 3 * stats.norm.ppf(np.arange(0.5, 9999) / 9999)).mean()
    for pairs in (10, 100):
        first, found = np.tile([1, 0], pairs), []
        for _ in range(300):
            chances = expit(first - 0.5 + GENERATOR.normal(0, 3, pairs).repeat(2))
            ratings = rated(first, 1 - first, chances, clusters=np.arange(2 * pairs) // 2)
            found.append(ratings.estimate("1")[1:])
        truth = np.log(score / (1 - score)) * ELO_PER_LOGIT
        show("`rate` Elo", f"{pairs} uneven openings, each from both sides", found, truth)


def mixtures():
    cycle = np.array([[0, 2, -1, 1], [-2, 0, 3, 1], [1, -3, 0, 1], [-1, -1, -1, 0]]) / 10
    ladder = expit(np.subtract.outer(*[np.linspace(0, 1, 8)] * 2)) - 0.5
    for case, payoffs, reach in (
        ("4 identical players", np.zeros((4, 4)), 3),
        ("a cycle of 3, and a weaker player", cycle, 3),
        ("a ladder of 8, with 15 of 28 pairs filled in", ladder, 2),
    ):
        met = [(a, b) for a, b in permutations(range(len(payoffs)), 2) if abs(a - b) <= reach]
        first, second = np.repeat(met, 100, axis=0).T
        boards = [
            build_leaderboard(rated(first, second, 0.5 + payoffs[first, second])).members
            for _ in range(150)
        ]
        for key, truth in (("nash", nash(payoffs)[0]), ("alpha_rank", alpha_rank(payoffs))):
            found = [
                [(vars(m)[f"{key}_low"], vars(m)[f"{key}_high"]) for m in members]
                for members in (sorted(board, key=lambda m: m.name) for board in boards)
            ]
            show(f"`{key}`", case, found, truth.round(3))


def comparisons():
    for runs in (3, 5, 10):
        first, second = GENERATOR.normal([[[1]], [[0]]], size=(2, 1000, runs))
        sides = [([own], [other]) for own, other in zip(first, second, strict=True)]
        case = f"{runs} seeds a side"
        show("`compare` mean", case, [iqm_intervals(*each)[0][1:] for each in sides], 1)
        chances = [improvement_interval(*each)[1:] for each in sides]
        show("`compare` chance of improvement", case, chances, stats.norm.cdf(0.5**0.5))
    skewed, truth = GENERATOR.beta(8, 2, (1000, 2, 1, 5)), stats.beta(8, 2)
    middle = truth.expect(lb=truth.ppf(0.25), ub=truth.ppf(0.75), conditional=True)
    found = [iqm_intervals(*each, limits=(0, 1))[0][1:] for each in skewed]
    show("`compare` mean", "5 seeds, skewed scores", found, middle)
    # In cross-play a score is a lead over the other runs, and the second set is the less steady.
    strengths = GENERATOR.normal(0, [[[1]], [[5]]], (1000, 2, 1, 5))
    leads = strengths - strengths.mean(axis=(1, 3), keepdims=True)
    found = [iqm_intervals(*each, cross_play=True)[0][1:] for each in leads]
    show("`compare` mean", "5 seeds, cross-play with an unsteady set", found, 0)


def exploits():
    game = arena.load_game("kuhn")
    players = {"response": Liking(0, 1), TARGET: arena.load_player(game, "random")}
    lineups = [("response", TARGET), (TARGET, "response")]

    def play(seed, games):
        pairings = [[lineup] for lineup in (*lineups, (TARGET, TARGET))]
        results = play_series(game, players, pairings, games, seed)
        return measured_gain(game, results, lineups, fixed=False)

    found = [play(seed, 128) for seed in range(1000)]
    intervals, truth = [(e.low, e.high) for e in found], play(LONG_SEED, LONG).exploitability
    show("`exploit`, a response's gain", "Kuhn, 128 games a seat", intervals, truth)


if __name__ == "__main__":
    began = time.process_time()
    print("| interval | case | trials | coverage |\n|---|---|---|---|")
    for part in (matches, tournaments, league, files, mixtures, comparisons, exploits):
        part()
    print(f"\n{time.process_time() - began:.0f} s of processor time")
