"""Any Arena player, in your own PettingZoo loop."""

import os
from typing import Any

import numpy as np

import arena
from arena import ArenaError, Array, ForeignGame, Request, child_keys
from arena_pettingzoo.exporting.environments import Exported
from arena_pettingzoo.importing.game import spec_of
from arena_pettingzoo.importing.sessions import session_of
from arena_pettingzoo.importing.spaces import MASK


class Player:
    """Plays for any of an environment's agents."""

    def __init__(
        self, env: Any, player: str | os.PathLike[str], seed: int, options: dict[str, Any]
    ) -> None:
        self._agents, self._seed, self._asked = list(env.possible_agents), seed, 0
        self._memories: dict[Any, Array] = {}
        self._own = env.unwrapped if isinstance(env.unwrapped, Exported) else None
        if self._own:
            self._game: arena.AnyGame = self._own.game
        else:
            session = session_of(env)
            self._roster = session.roster()
            self._game = ForeignGame(spec=spec_of(session, self._roster), make_env=_no_batches)
        self._policy = arena.load_player(self._game, player, **options)

    def reset(self) -> None:
        """Forget the last game. Only a player with a memory needs this."""
        self._memories.clear()

    def act(self, agent: Any, observation: Any, info: Any = None) -> Any:
        """The agent's action. `info` is needed only if the action mask is there."""
        spec, policy, seat = self._game.spec, self._policy, np.array([self._agents.index(agent)])
        seen, mask = np.zeros(1, spec.observation), np.zeros((1, spec.actions.count), bool)
        self._read(seat[0], observation, info, seen, mask[0])
        if not mask.any():  # it is waiting, in a parallel environment
            return 0
        self._asked += 1
        key, own = child_keys(self._seed, np.array([self._asked])), self._own
        decision = policy.act(
            Request(
                observation=seen,
                mask=mask,
                seat=seat,
                start=np.array([agent not in self._memories]),
                key=key,
                memory=self._memories.setdefault(agent, np.zeros((1, policy.memory_size), "f4")),
                simulator=own.games.fork(seat * 0, ~key, seat) if own and policy.searches else None,
            )
        )
        if decision.memory is not None:
            self._memories[agent] = decision.memory
        return (
            int(decision.action[0])
            if own
            else self._roster.actions.decode(seat[0], decision.action)[0]
        )

    def _read(self, seat: int, observation: Any, info: Any, seen: Array, mask: Array) -> None:
        if self._own:
            value, names = observation["observation"], seen.dtype.names
            seen[0] = tuple(value[name] for name in names) if names else value
            mask[:] = observation[MASK]
        else:
            self._roster.observations.writer(seat, seen)(observation)
            self._roster.actions.prepare_mask(seat, mask)
            self._roster.actions.write_mask(seat, mask, observation, info)


def _no_batches(slots: int, drawn: bool) -> arena.Environment:
    raise ArenaError("This player wants games of its own, which your environment cannot give.")


def load_player(
    env: Any, player: str | os.PathLike[str], *, seed: int = 0, **options: Any
) -> Player:
    """A bot, a snapshot file, a run or `RUN@MEMBER`, to play in the environment that it learnt."""
    return Player(env, player, seed, options)
