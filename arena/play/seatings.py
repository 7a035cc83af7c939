"""Fair seatings: lineups in which no player gains from its seat or from its neighbours."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations

import numpy as np

from arena.contracts.league import Lineup
from arena.contracts.spec import Spec
from arena.engine.rng import child_seed
from arena.play.lineups import rotations
from arena.play.results import Result

FEW_TEAMS = 4  # whose every order is played, however few the games
MAX_ORDERS = 720  # beyond which not all are played, however many the games
MAX_DESIGNS = 8

Order = tuple[int, ...]  # the player of each team


def seatings(spec: Spec, players: Sequence[str], games: int = 0, seed: int = 0) -> list[Lineup]:
    """Return the lineups for a series of `games`, in runs that rotate the players round the table.

    They are all the orders of the players, if there are games enough. Otherwise each player takes
    each seat, and follows each other player, equally often. If the players are fewer than the
    teams, they share those as evenly as they can, and take turns at having more.
    """
    teams, count = spec.teams, len(players)
    if teams <= 2:
        return rotations(spec, players)
    if teams <= FEW_TEAMS or math.factorial(teams) <= min(games, MAX_ORDERS):
        circles = [(0, *rest) for rest in permutations(range(1, teams))]
        # A short run, such as abab and baba, goes last, so that the others keep their places.
        runs = {frozenset(run): run for run in _runs(circles, count)}.values()
        orders = [order for run in sorted(runs, key=len, reverse=True) for order in run]
    else:
        orders = _balanced_orders(teams, count, games, seed)
    return [tuple(players[order[team]] for team in spec.team_of_seat) for order in orders]


def seating_weights(
    pairings: Iterable[Sequence[Lineup]], results: Iterable[Result]
) -> dict[Lineup, float]:
    """Return the weight of one game of each lineup, so that a pairing's seatings count alike.

    It is 1 unless games were left over after the last whole turn through them.
    """
    games = Counter[Lineup]()
    for result in results:
        games[result.lineup] += result.games
    weights: dict[Lineup, float] = {}
    for pairing in pairings:
        listed = Counter(lineup for lineup in pairing if lineup in games)
        each = sum(games[lineup] for lineup in listed) / listed.total()
        weights |= {lineup: each * times / games[lineup] for lineup, times in listed.items()}
    return weights


def _balanced_orders(teams: int, count: int, games: int, seed: int) -> list[Order]:
    """Return one balanced design or, for many games, a few with the players shuffled.

    A design is exact for seats and neighbours. Shuffling evens out who sits further away.
    """
    circles = np.array(_balanced_circles(teams))
    generator = np.random.default_rng(child_seed(seed, "seatings"))
    names = np.argsort(circles[0])  # so that the first lineup has the players as they were given
    orders: list[Order] = []
    for _ in range(MAX_DESIGNS):
        runs = _runs(map(tuple, names[circles].tolist()), count)
        design = [order for run in runs for order in run * (teams // len(run))]
        if orders and len(orders) + len(design) > games:
            break
        orders, names = orders + design, generator.permutation(teams)
    return orders


def _balanced_circles(size: int) -> list[Order]:
    """Return orders round a table, in which each number follows each other equally often."""
    if all(size % factor for factor in range(2, size)):  # a prime balances every distance
        return [tuple(place * step % size for place in range(size)) for step in range(1, size)]
    # Walecki's construction: one stays put, and a zigzag through the others turns round it.
    others = size - 1
    zigzag = [(place + 1) // 2 * (1 if place % 2 else -1) for place in range(others)]
    paths = [[(each + turn) % others for each in zigzag] for turn in range(others)]
    return list(dict.fromkeys((others, *path[::way]) for path in paths for way in (1, -1)))


def _runs(circles: Iterable[Order], count: int) -> list[list[Order]]:
    """Return the different rotations of each circle, once for each way to share it out."""
    runs = []
    for circle in circles:
        for shift in range(count if count < len(circle) else 1):
            order = tuple((each + shift) % count for each in circle)
            runs.append(list(dict.fromkeys(order[t:] + order[:t] for t in range(len(order)))))
    return runs
