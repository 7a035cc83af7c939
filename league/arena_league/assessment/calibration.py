"""Calibrating a player's difficulty: rating the rungs of its ladder by play, once for each run."""

import hashlib
import json
import logging
from dataclasses import asdict
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from arena import Agent, AnyGame, ArenaError, Policy, load_player
from arena.formats.files import read_bytes
from arena.formats.snapshot import Snapshot
from arena.formats.writing import write_atomically
from arena.play.difficulty import BLEND, Ladder
from arena.play.match import play_series
from arena.play.results import Result
from arena.play.seatings import seatings
from arena.plugins.loading import build, build_policy
from arena.plugins.options import parameters
from arena.progress import report_progress
from arena_league.rating.ratings import fit_games
from arena_league.rating.results import ResultTable, label, mean_returns
from arena_league.scenario.model import RANDOM
from arena_league.store.folder import RunFolder
from arena_league.store.names import LADDERS

log = logging.getLogger(__name__)

TEMPERATURES = (256, 32, 12, 6, 3, 1.7, 1, 0.5, 0.25)
SEED = 1 << 40  # no match that checks a level is likely to repeat these games
FEWEST_GAMES, MOST_GAMES, PAIR_SECONDS = 200, 1600, 0.6  # for each pair of players
SLOW_SECONDS = 4.0  # once a searching rung's games take this long, no larger search is rated
NEAR = 500  # the Elo up to which a rung also meets `random`, against which it then still loses some
WIDEST_GAP, MAX_SPLITS = 150, 6  # in Elo, between rated places; and how many more to rate
KEPT, MAX_BYTES = 32, 1 << 20  # the ladders in a run's file


def ladder_of(run: RunFolder, name: str, snapshot: Snapshot, game: AnyGame) -> Ladder:
    """Return the ladder of one of a run's players. The first call for its weights plays for it."""
    snapshot.check_game(game.spec)
    rules = game.spec.step_limit, getattr(game, "tunables", None)
    key = hashlib.sha256(snapshot.to_bytes() + repr(rules).encode()).hexdigest()
    if key in (kept := _read(run)):
        return kept[key]
    log.info("Calibrating the difficulty of %s by play. This is done once.", name)
    ladder = _Calibration(name, snapshot, game, run.scenario().points).climb()
    newest = [*_read(run).items(), (key, ladder)][-KEPT:]
    try:
        write_atomically(run.path / LADDERS, json.dumps({k: asdict(v) for k, v in newest}).encode())
    except ArenaError as error:
        log.warning("%s The levels will be calibrated again next time.", error)
    if ladder.scale == "elo":
        easy, medium = ladder.rating_of("easy"), ladder.rating_of("medium")
        ends = ladder.ratings[0], ladder.ratings[-1]
        log.info(
            "It plays from %.0f to %.0f Elo. Easy is %.0f, and medium %.0f.", *ends, easy, medium
        )
    return ladder


def _read(run: RunFolder) -> dict[str, Ladder]:
    """Return the run's ladders. Those that are lost or damaged are just measured again."""
    try:
        kept = TypeAdapter(dict[str, Ladder]).validate_json(
            read_bytes(run.path / LADDERS, MAX_BYTES)
        )
    except (ArenaError, ValueError):
        return {}
    return {
        key: each
        for key, each in kept.items()
        if len(each.places) == len(each.ratings) > 0
        and all(0 <= place <= len(each.rungs) - 1 for place in each.places)
    }


def rungs_for(snapshot: Snapshot, game: AnyGame) -> list[dict[str, Any]]:
    """Return ever stronger options for a player: a falling temperature, then a growing search."""
    options = [
        parameters(build("agent", part.agent, part.settings, Agent).player(part.weights))
        for part in snapshot.parts
    ]
    if not all("temperature" in each for each in options):
        raise ArenaError("Levels need a player that has the option `temperature`.")
    spec, searches = game.spec, all("simulations" in each for each in options)
    # Where others must guess its move, a player that is colder than it trained is exploitable.
    guessing = spec.teams > 1 and (spec.hidden_information or spec.simultaneous)
    temperatures = [each for each in TEMPERATURES if each >= 1 or not guessing]
    bare = {"simulations": 0} if searches else {}
    rungs: list[dict[str, Any]] = [bare | {"temperature": each} for each in temperatures]
    most, size = min(each["simulations"].default for each in options) if searches else 0, 4
    while 2 * size < most:
        rungs.append({"simulations": size, "temperature": temperatures[-1]})
        size *= 3
    return [*rungs, {}]


class _Calibration:
    """Plays each new place against its neighbours, and fits all the games so far."""

    def __init__(self, name: str, snapshot: Snapshot, game: AnyGame, points: str) -> None:
        self._name, self._snapshot, self._game, self._points = name, snapshot, game, points
        scale: Any = "elo" if game.spec.teams > 1 else "return"
        self._ladder = Ladder(scale=scale, rungs=rungs_for(snapshot, game), places=[], ratings=[])
        self._policies: dict[str, Policy] = {RANDOM: load_player(game, RANDOM)}
        self._results: list[Result] = []
        self._ratings: dict[float, float] = {}  # by place

    def climb(self) -> Ladder:
        """Rate the rungs from the bottom, and then the middle of each wide gap."""
        rungs = self._ladder.rungs
        for place, rung in enumerate(rungs):
            report_progress(f"Calibrating {self._name}: rung {place + 1} of {len(rungs)}")
            below = sorted(self._ratings)[:-4:-2]
            if self._rate(place, below) > SLOW_SECONDS and rung.get("simulations"):
                break
        for _ in range(MAX_SPLITS if self._ladder.scale == "elo" else 0):
            gaps = [(b[1] - a[1], a[0], b[0]) for a, b in pairwise(sorted(self._ratings.items()))]
            gap, low, high = max(gaps)
            if gap < WIDEST_GAP or self._rate((low + high) / 2, [low, high]) > SLOW_SECONDS:
                break
        places, ratings = np.array(sorted(self._ratings.items())).T
        rising = np.r_[True, ratings[1:] > np.maximum.accumulate(ratings)[:-1]]
        return Ladder(
            scale=self._ladder.scale,
            rungs=rungs,
            places=places[rising].tolist(),
            ratings=ratings[rising].round(3).tolist(),
        )

    def _rate(self, place: float, neighbours: list[float]) -> float:
        """Rate a place, and return the seconds that the fewest games of one pair took."""
        spec, name, options = self._game.spec, str(place), {BLEND: self._ladder.at_place(place)}
        self._policies[name] = build_policy(self._name, self._snapshot, options, self._game)
        rivals = list(map(str, neighbours))
        if spec.teams == 1:
            rivals = [name]
        elif all(self._ratings[each] < NEAR for each in neighbours):
            rivals += [RANDOM] * 2  # it defines the scale, so its games count most
        seconds = self._play(name, rivals, FEWEST_GAMES) / len(rivals)
        more = min(MOST_GAMES, int(FEWEST_GAMES * PAIR_SECONDS / seconds)) - FEWEST_GAMES
        if more >= FEWEST_GAMES:
            self._play(name, rivals, more - more % spec.teams)
        self._fit([*self._ratings, place])
        return seconds

    def _play(self, name: str, rivals: list[str], games: int) -> float:
        from arena.engine.cpu import working_clock  # Numba is slow to import

        start, seed = working_clock(), SEED + len(self._results)
        pairings = [seatings(self._game.spec, [name, rival], games, seed) for rival in rivals]
        self._results += play_series(self._game, self._policies, pairings, games, seed, opening=0)
        return max(working_clock() - start, 1e-6)

    def _fit(self, places: list[float]) -> None:
        spec, table = self._game.spec, ResultTable.of(self._results)
        if spec.teams == 1:
            returns = mean_returns(table)
            self._ratings = {place: returns[str(place)].own for place in places}
            return
        labels = [label(spec, name, role) for name in self._policies for role in spec.roles]
        ratings = fit_games(labels, table, spec, by=self._points, anchor=RANDOM)
        self._ratings = {
            place: fmean(
                ratings.weighted_sum({label(spec, str(place), role): 1})[0] for role in spec.roles
            )
            for place in places
        }
