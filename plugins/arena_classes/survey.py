"""The survey: seeded random games of a class, from which its actions and traits are derived.

It counts steps and never reads the clock, so every process derives the same. Stored snapshots
rely on that too: whatever changes these games changes what their numbers mean.
"""

import random
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

from arena import ArenaError, Continuous, MultiDiscrete
from arena_classes.chance import Chance, derive
from arena_classes.freezing import Freezer
from arena_classes.moves import Parts, hashes_by_identity, listed, name_of
from arena_classes.protocol import Protocol, read

MIN_GAMES, MIN_STEPS, MAX_GAME_STEPS = 8, 3000, 1000
BUDGET = 400_000  # a step costs 10, and 1 for each legal move
POSITIONS = 1500  # that are kept, give or take a factor of two


class Survey:
    """Plays random games until they show no new moves, and keeps what they showed.

    Attributes:
        protocol: The class's `Protocol`.
        parts: The `Parts` of its declared actions, if they have several.
        games_of: For the name of each move, the number of games in which it was legal.
        equal_moves: Whether moves of different types are ever equal.
        portable: Whether a move from one copy of a game serves for another.
        labels: The values that `current` took, in order.
        positions: Frozen games, spread evenly over the steps.
        endings: Copies of the games that ended.
        games: How many it played.
        longest: The most steps of a game.
        first_draws: The most numbers that the constructor drew.
        draws_later: Whether any step drew one.
    """

    def __init__(self, new: Callable[[], Any], chance: Chance, freezer: Freezer) -> None:
        self._new, self._chance, self._freezer = new, chance, freezer
        self._picker, self._names = random.Random(0), dict[tuple[type, Any], str]()
        self.games_of, self.labels = Counter[str](), dict[Any, None]()
        self.positions, self.endings = list[bytes](), list[Any]()
        self.games = self.steps = self.longest = self.first_draws = 0
        self.draws_later, self.portable = False, True
        self._spent, self._last_news, self._every = 0, 0, 1

        chance.resume(0)
        self.protocol = protocol = Protocol(first := new())
        self.seats = protocol.seat_count(first)
        if protocol.simultaneous and not self.seats:
            self.seats = _score_count(first) or 2
        has_parts = isinstance(protocol.declared, dict | Continuous | MultiDiscrete)
        self.parts = Parts(protocol.name, protocol.declared) if has_parts else None
        self.declared = [] if has_parts or protocol.declared is None else listed(protocol.declared)
        if has_parts and (protocol.lists_moves or not protocol.simultaneous):
            raise ArenaError(
                f"{protocol.name} has `legal_moves`, so declare its moves as a list, not as parts."
            )
        while self._spent < BUDGET and (
            self.games < MIN_GAMES or self.steps < MIN_STEPS + 2 * self._last_news
        ):
            self._play_game()
        by_value = {move for _, move in self._names}
        self.equal_moves = len(by_value) < len(set(self._names.values()))

    def _play_game(self) -> None:
        protocol, chance, key = self.protocol, self._chance, derive(0, self.games)
        chance.resume(key)
        game, offered = self._new(), set[str]()
        self.first_draws = max(self.first_draws, chance.count or chance.drew())
        if protocol.is_over(game):
            raise ArenaError(
                f"A new {protocol.name} is already over. Its constructor starts a game."
            )
        # In every other game some moves are favoured, which leads where uniform play seldom does.
        liking: dict[str, float] | None = {} if self.games % 2 else None
        for step in range(1, MAX_GAME_STEPS + 1):
            self._keep(game)
            chance.resume(derive(key, step))
            if protocol.simultaneous:
                seats = range(self.seats or 0)
                game.update([self._act(game, seat, offered, liking) for seat in seats])
            else:
                self._note_mover(protocol.current(game))
                game.play(self._pick(protocol.legal_moves(game), offered, liking))
            self.draws_later |= chance.drew()
            self.steps, self.longest = self.steps + 1, max(self.longest, step)
            if protocol.is_over(game):
                if len(self.endings) < POSITIONS // 4:
                    self.endings.append(self._freezer.copy(game))
                break
        else:
            self.longest += 1
        self.games += 1
        self.games_of.update(offered)

    @property
    def all_ended(self) -> bool:
        """Whether every game came to its end."""
        return self.longest <= MAX_GAME_STEPS

    def _keep(self, game: Any) -> None:
        if self._picker.random() * self._every < 1:
            self.positions.append(self._freezer.freeze(game))
        if len(self.positions) >= 2 * POSITIONS:
            self.positions, self._every = (
                self._picker.sample(self.positions, POSITIONS),
                2 * self._every,
            )

    def _note_mover(self, label: Any) -> None:
        if label is None or not isinstance(label, Hashable) or hashes_by_identity(label):
            raise ArenaError(
                f"`current` of {self.protocol.name} must be a seat's number, not {label!r:.80}."
            )
        self.labels.setdefault(label)

    def _act(self, game: Any, seat: int, offered: set[str], liking: Any) -> Any:
        """Return a random action for one seat of a simultaneous game."""
        if not self.parts:
            moves = list(game.legal_moves(seat)) if self.protocol.lists_moves else self.declared
            return self._pick(moves, offered, liking) if moves else None
        self._spent += 10
        kind, picker = self.parts.kind, self._picker
        if liking is None or seat not in liking or picker.random() < 0.1:  # or else it is held
            liking = {} if liking is None else liking
            liking[seat] = (
                [picker.uniform(-1, 1) for _ in range(kind.count)]
                if isinstance(kind, Continuous)
                else list(map(picker.randrange, kind.counts))
            )
        return self.parts.decode(liking[seat])

    def _pick(self, moves: Any, offered: set[str], liking: dict[str, float] | None) -> Any:
        by_name = {self._name(move): move for move in moves}
        if not by_name:
            raise ArenaError(
                f"`legal_moves` of {self.protocol.name} gave no move, though the game is not over. "
                "Offer one, such as a pass, or end the game."
            )
        names = sorted(by_name)  # a set's own order differs from process to process
        if not offered.issuperset(names):
            offered.update(names)
            if any(name not in self.games_of for name in names):
                self._last_news = self.steps
        self._spent += 10 + len(names)
        if liking is None:
            return by_name[self._picker.choice(names)]
        weights = [liking.get(n) or liking.setdefault(n, self._picker.random() ** 3) for n in names]
        return by_name[self._picker.choices(names, weights)[0]]

    def _name(self, move: Any) -> str:
        try:
            return self._names[type(move), move]
        except KeyError:
            self.portable = self.portable and self._freezer.copy(move) == move
            return self._names.setdefault((type(move), move), name_of(move))
        except TypeError as error:
            raise ArenaError(
                f"The moves of {self.protocol.name} must be hashable, and {move!r:.80} is not. "
                "Use a tuple for a list, and @dataclass(frozen=True) for a dataclass."
            ) from error


def _score_count(game: Any) -> int:
    try:
        return len(read(game, "scores"))
    except Exception:  # it may have none, or none until the end
        return 0
