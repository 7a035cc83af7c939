"""Records games as replays, and plays replays again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import RESIGN, Environment
from arena.contracts.game import AnyGame, ForeignGame, Game
from arena.engine.environment import CompiledEnvironment, make_env
from arena.engine.rng import child_keys
from arena.errors import ArenaError, IllegalActionError
from arena.formats.replay import MoveAnnotation, Replay
from arena.formats.snapshot import identify
from arena.play.scheduler import Scheduler, Turn

LIKELIEST = 7  # the actions whose probabilities an annotation keeps
MAX_FILES = 100_000


class ReplayRecorder:
    """Plays one game in each of a scheduler's first slots, and writes down what happens."""

    def __init__(self, scheduler: Scheduler, seed: int, numbers: Array, lineups: Array) -> None:
        self._scheduler, self._seed, self._numbers = scheduler, seed, numbers
        self.env, self.lineups = scheduler.env, [scheduler.lineups[each] for each in lineups]
        scheduler.start_games(seed, numbers, lineups)
        self.actions: list[Array] = []  # for each step, [slots, seats, ...]
        self.annotations: list[list[MoveAnnotation]] = [[] for _ in numbers]
        self._replies: list[list[tuple[int, int, str]]] = [[] for _ in numbers]
        self.openings = np.zeros(self.env.slots, int)
        self._checksums = _digest(np.zeros(self.env.slots, np.uint64), self.env)

    def step(self) -> None:
        """Play one step of every game that goes on."""
        env = self.env
        playing = env.acting.any(axis=1)
        actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
        for turn in self._scheduler.step():
            slots, seats = np.divmod(turn.indices, env.acting.shape[1])
            actions[slots, seats] = turn.decision.action
            if turn.decision.resign is not None and np.any(turn.decision.resign):
                resigning = np.flatnonzero(turn.decision.resign)
                actions[slots[resigning], seats[resigning]] = RESIGN
            if turn.name:
                self._annotate(turn, slots, seats)
            else:
                self.openings[slots] = len(self.actions) + 1
        self.actions.append(actions)
        self._checksums[playing] = _digest(self._checksums, env)[playing]

    def replay(self, slot: int, name: str, game: AnyGame, ratings: Mapping[str, float]) -> Replay:
        """Return a slot's finished game. `name` is the game's, with its options."""
        players, number = list(self.lineups[slot]), int(self._numbers[slot])
        tunables = dict(game.tunables) if isinstance(game, Game) else {}
        if isinstance(self.env, CompiledEnvironment):
            tunables |= self.env.tunables_of(number)
        return Replay(
            game=name,
            identity=identify(game.spec),
            tunables=tunables,
            players=players,
            ratings={each: ratings[each] for each in players if each in ratings},
            seed=self._seed,
            number=number,
            actions=np.array([step[slot] for step in self.actions[: self.env.steps[slot]]]),
            opening=int(self.openings[slot]),
            annotations=self.annotations[slot],
            checksum=int(self._checksums[slot]),
            replies=self._replies[slot],
        )

    def _annotate(self, turn: Turn, slots: Array, seats: Array) -> None:
        probs, values = turn.decision.probabilities, turn.decision.value
        spec = self.env.spec  # in a crowd, only each team's first seat is annotated
        for row in np.flatnonzero(np.isin(seats, spec.seat_of_team) | (spec.crowding == 1)):
            slot, seat, likeliest = int(slots[row]), int(seats[row]), []
            if probs is not None and turn.decision.action.ndim == 1:
                best = np.lexsort((-probs[row], ~turn.request.mask[row]))[:LIKELIEST]
                legal = sorted(best[turn.request.mask[row, best]].tolist())
                likeliest = [(action, round(float(probs[row, action]), 3)) for action in legal]
            if turn.decision.replies and (reply := turn.decision.replies[int(row)]):
                self._replies[slot].append((len(self.actions), seat, reply))
            value = None if values is None else round(float(values[row]), 3)
            self.annotations[slot].append(MoveAnnotation(len(self.actions), seat, value, likeliest))


def step_through(game: AnyGame, replay: Replay, *, drawn: bool = False) -> Iterator[Environment]:
    """Yield the replay's game at its start and after each step, and verify its checksum."""
    for trait, own in identify(game.spec).items():
        if (then := replay.identity.get(trait)) != own:
            raise ArenaError(
                f"{replay.source} was played on a game with {trait} {then!r}, "
                f"and this one has {own!r}. It needs the game as it was then."
            )
    if isinstance(game, ForeignGame):
        env = game.make_env(1, drawn)
    else:
        shapes = [{k: np.shape(v) for k, v in each.tunables.items()} for each in (game, replay)]
        if shapes[0] != shapes[1]:
            raise ArenaError(f"{replay.source} has other tunable options than this game has.")
        same = all(np.array_equal(v, replay.tunables[k]) for k, v in game.tunables.items())
        env = make_env(game if same else replace(game, tunables=replay.tunables), 1)
    wrong = ArenaError(
        f"{replay.source} does not match its checksum: it is damaged, or the rules changed."
    )
    shape = np.zeros(env.acting.shape[1], game.spec.actions.dtype).shape
    if replay.actions.shape[1:] != shape or len(replay.players) != shape[0]:
        raise wrong
    env.reset(replay.seed, numbers=np.array([replay.number % (1 << 62)]))
    checksum = _digest(np.zeros(1, np.uint64), env)
    for actions in replay.actions:
        yield env
        try:
            env.step(actions[None])
        except IllegalActionError as error:
            raise wrong from error
        checksum = _digest(checksum, env)
    if env.acting.any() or checksum[0] != replay.checksum:
        raise wrong
    yield env


def _digest(checksums: Array, env: Environment) -> Array:
    """Add a step to the checksums [slots]. Floats are rounded, as machines differ slightly."""
    acting = env.acting.reshape(-1, 1)
    seen = np.where(
        acting, env.spec.flatten(env.observations.reshape(-1, *env.observations.shape[2:])), 0
    )
    parts: Sequence[Array] = seen, acting, env.rewards, env.outcomes * env.over[:, None]
    numbers = np.hstack([np.asarray(part, float).reshape(env.slots, -1) for part in parts])
    whole = np.rint(np.nan_to_num(numbers * 1000, posinf=0, neginf=0).clip(-1e18, 1e18)).astype(
        np.int64
    )
    mixed = child_keys(np.arange(whole.shape[1]), whole.view(np.uint64)).sum(axis=1)
    digest: Array = child_keys(checksums, mixed)
    return digest
