"""Results as columns. A long run has too many to loop over in every round."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from arena import Array
from arena.play.results import Result


class Sheet(NamedTuple):
    """A row for each `Result`."""

    names: Sequence[str]
    seated: Array  # [rows, seats]: indices into the names
    scores: Array  # [rows, seats]
    returns: Array  # [rows, seats]
    games: Array  # [rows]
    distinct: Array  # [rows]: 0 where more than the opening varied them

    @classmethod
    def of(cls, results: Iterable[Result], names: Iterable[str] = ()) -> Self:
        """Any `names` that are given keep their indices."""
        index, rows = {name: place for place, name in enumerate(names)}, list(results)
        seated = [[index.setdefault(name, len(index)) for name in row.lineup] for row in rows]
        shape = len(rows), len(seated[0]) if rows else 0
        return cls(
            names=list(index),
            seated=np.array(seated, int).reshape(shape),
            scores=np.array([row.scores for row in rows], float).reshape(shape),
            returns=np.array([row.returns for row in rows], float).reshape(shape),
            games=np.array([row.games for row in rows], int),
            distinct=np.array([row.distinct or 0 for row in rows], int),
        )

    @property
    def samples(self) -> Array:
        """[rows]: what the games are worth as evidence."""
        return np.where(self.distinct > 0, self.distinct, self.games)

    def take(self, rows: Array) -> "Sheet":
        """Some of the rows, by index or by flag."""
        return Sheet(self.names, *(column[rows] for column in self[1:]))

    def joined(self, later: "Sheet") -> "Sheet":
        """With the rows of a sheet whose names begin with these."""
        if not len(self.games):
            return later
        return Sheet(later.names, *map(np.concatenate, zip(self[1:], later[1:], strict=True)))

    def results(self) -> Iterator[Result]:
        """The rows as they came."""
        for seated, scores, returns, games, distinct in zip(
            *(column.tolist() for column in self[1:]), strict=True
        ):
            yield Result(
                lineup=tuple(self.names[place] for place in seated),
                scores=tuple(scores),
                returns=tuple(returns),
                games=games,
                distinct=distinct or None,
            )
