"""Playing a player against itself, and keeping what each game did."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from arena import AnyGame, Array, Continuous, Environment, ForeignGame, Policy, Spec, make_env
from arena.contracts.game import action_names
from arena.engine.environment import threads_for
from arena.play.match import batch_size_for
from arena.play.results import team_scores
from arena.play.scheduler import Scheduler, Turn
from arena.progress import report_progress
from arena_league.balancing.estimates import Ratios

PLAYER = "player"
TALLY_CELLS = 1 << 22  # the most games times seats times actions in a batch


class Games(NamedTuple):
    """Finished games, a row each."""

    scores: Array  # [games, seats]
    returns: Array  # [games, seats]
    lengths: Array  # [games]
    cut: Array  # [games] bool
    firsts: list[Any]  # what `look` saw at each one's start
    lasts: list[Any]  # and at its end


def env_of(game: AnyGame, slots: int, *, with_states: bool) -> Environment:
    """Return a batch of games. A foreign one gives its states only if it runs in this process."""
    if with_states and isinstance(game, ForeignGame):
        return game.make_env(slots, True)
    return make_env(game, slots)


def points_of(spec: Spec, scores: Array) -> Array:
    """Return each seat's mean points against the other teams, from scores [games, seats].

    A lone team's points say where its score lies in the game's range.
    """
    by_team, (worst, best) = team_scores(spec, scores), spec.score_range
    if spec.teams == 1:
        points = ((by_team - worst) / (best - worst)).clip(0, 1)
    else:
        leads = [np.sign(own[:, None] - by_team).sum(axis=1) for own in by_team.T]
        points = (1 + np.stack(leads, axis=1) / (spec.teams - 1)) / 2
    by_seat: Array = points[:, spec.team_of_seat]
    return by_seat


class ActionTally:
    """Counts how often each named action is played when legal, and how its players then score."""

    def __init__(self, game: AnyGame) -> None:
        self._spec = spec = game.spec
        named = [name for seat in range(len(spec.seats)) for name in action_names(game, seat)]
        index = {name: number for number, name in enumerate(dict.fromkeys(named))}
        self.names, ones = list(index), np.ones(len(named), np.float32)
        # [seats * actions, names], since seats may number one action differently
        self._merge = sparse.csr_array((ones, (range(len(named)), [index[n] for n in named])))
        self.use, self.score = Ratios(len(index)), Ratios(len(index))

    def start(self, games: int) -> None:
        """Make room for a batch."""
        shape = games * len(self._spec.seats), self._spec.actions.count
        self._played, self._legal = np.zeros((2, *shape), np.float32)

    def count(self, turn: Turn) -> None:
        """Count the choices of one step, unless it was part of a random opening."""
        if turn.name and not isinstance(actions := self._spec.actions, Continuous):
            options: Array = (
                turn.decision.action.reshape(len(turn.indices), -1) + actions.bounds[:-1]
            )
            self._legal[turn.indices] += turn.request.mask
            self._played[turn.indices[:, None], options] += 1

    def finish(self, scores: Array) -> None:
        """Add the batch, whose games ended with these scores [games, seats]."""
        used, points = np.sign(self._played), points_of(self._spec, scores).reshape(-1, 1)
        played, legal, earned, users = (
            each.reshape(len(scores), -1) @ self._merge
            for each in (self._played, self._legal, used * points, used)
        )
        self.use.add(played, legal)
        self.score.add(earned, users)


@dataclass
class SelfPlay:
    """Plays the same numbered games as often as it is asked."""

    game: AnyGame
    policy: Policy
    seed: int
    opening: int | None

    def __post_init__(self) -> None:
        self.fresh = 1.0  # the share of the last series' games that are independent evidence
        self.distinct = self.opened = 0  # its different games, and the steps of their openings

    def play(
        self,
        games: int,
        *,
        tally: ActionTally | None = None,
        look: Callable[[Environment, int], Any] | None = None,
        replay: bool = False,
        wrap: Callable[[Environment, Array], Policy] | None = None,
    ) -> Games:
        """Play the first `games` games.

        Args:
            tally: Counts their actions.
            look: `(env, slot)` returns what to keep of each game's first and last position.
            replay: Whether the player makes other random choices. The game's chance stays.
            wrap: `(env, numbers)` returns a policy to play in its place, in a batch of those games.
        """
        batches = list(self._batches(games, tally, look, replay, wrap))
        arrays = [np.concatenate(each) for each in list(zip(*batches, strict=True))[:4]]
        seen = [[value for batch in batches for value in batch[index]] for index in (4, 5)]
        return Games._make([*arrays, *seen])

    def _batches(
        self, games: int, tally: ActionTally | None, look: Any, replay: bool, wrap: Any
    ) -> Iterator[Games]:
        spec = self.game.spec
        cells = len(spec.seats) * spec.actions.count
        most = max(1, min(batch_size_for(self.game), TALLY_CELLS // cells))
        env = env_of(self.game, min(games, most), with_states=bool(look))
        lineups = [(PLAYER,) * len(spec.seats)] * 2
        scheduler = Scheduler(env, {PLAYER: self.policy}, lineups, opening=self.opening)
        for first in range(0, games, env.slots):
            report_progress(f"{first:,} of {games:,} games", detail=True)
            numbers = np.arange(first, min(first + env.slots, games))
            if wrap:
                scheduler = Scheduler(
                    env, {PLAYER: wrap(env, numbers)}, lineups, opening=self.opened
                )
            scheduler.start_games(self.seed, numbers, np.full(len(numbers), int(replay)))
            yield self._finish(scheduler, len(numbers), tally, look)
        if not wrap:
            results = scheduler.results()
            self.fresh = sum(result.samples for result in results) / games
            self.distinct = sum(result.different or result.games for result in results)

    def _finish(
        self, scheduler: Scheduler, count: int, tally: ActionTally | None, look: Any
    ) -> Games:
        """Play a batch of started games to their ends."""
        env, slots = scheduler.env, range(count if look else 0)
        returns, lengths = np.zeros(env.acting.shape), np.zeros(env.slots, int)
        cut, firsts = np.zeros(env.slots, bool), [look(env, slot) for slot in slots]
        if tally:
            tally.start(count)
        with threads_for(self.game):
            while env.acting.any():
                playing: Any = env.acting.any(axis=1)
                lengths += playing
                for turn in scheduler.step():
                    if not turn.name:
                        self.opened = max(self.opened, int(lengths.max()))
                    if tally:
                        tally.count(turn)
                returns += env.rewards * playing[:, None]
                cut |= playing & env.truncated.any(axis=1) & (lengths >= env.spec.step_limit)
        scores, lasts = env.outcomes[:count].astype(float), [look(env, slot) for slot in slots]
        if tally:
            tally.finish(scores)
        return Games(scores, returns[:count], lengths[:count], cut[:count], firsts, lasts)
