"""An Arena player for use in a PettingZoo loop."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

import arena
from arena import ArenaError, Array, ForeignGame, Request, child_keys, suggest, type_checked
from arena_pettingzoo.exporting.environments import ExportedGame
from arena_pettingzoo.importing.adapters import adapter_for
from arena_pettingzoo.importing.encodings import MASK
from arena_pettingzoo.importing.host import spec_of
from arena_pettingzoo.importing.spaces import ACTION_LEVELS, SEQUENCE_LIMIT, Sizes


class PettingZooPlayer:
    """Chooses actions for any of an environment's agents, and keeps a memory for each of them."""

    def __init__(
        self,
        env: Any,
        player: str | os.PathLike[str],
        seed: int,
        sizes: Sizes,
        options: dict[str, Any],
    ) -> None:
        self._agents, self._seed, self._decisions = list(env.possible_agents), seed, 0
        self._game_began = 0  # the decisions before this game
        self._memories: dict[Any, Array] = {}
        self._exported = env.unwrapped if isinstance(env.unwrapped, ExportedGame) else None
        if self._exported:
            self._game: arena.AnyGame = self._exported.game
        else:
            adapter = adapter_for(env)
            self._agent_spaces = adapter.agent_spaces(sizes)
            self._game = ForeignGame(
                spec=spec_of(adapter, self._agent_spaces), make_env=_no_batches
            )
        self._policy = arena.load_player(self._game, player, **options)

    def reset(self) -> None:
        """Forget the last game. Only a player with a memory needs this."""
        self._memories.clear()
        self._game_began = self._decisions

    def act(self, agent: Any, observation: Any, info: Any = None) -> Any:
        """Return the agent's action, in its own space. `info` is needed if it holds the mask."""
        if agent not in self._agents:
            hint = suggest(str(agent), map(str, self._agents))
            raise ArenaError(f"The environment has no agent {agent!r}. {hint}")
        spec, policy, seat = self._game.spec, self._policy, np.array([self._agents.index(agent)])
        seen, mask = np.zeros(1, spec.observation), np.zeros((1, spec.actions.count), bool)
        self._read(seat[0], observation, info, seen, mask[0])
        if not mask.any():  # it is waiting, in a parallel environment
            return 0
        self._decisions += 1
        team = np.take(spec.team_of_seat, seat)
        key, exported = child_keys(self._seed, np.array([self._decisions])), self._exported
        decision = policy.act(
            Request(
                observation=seen,
                mask=mask,
                seat=seat,
                start=np.array([agent not in self._memories]),
                key=key,
                memory=self._memories.setdefault(agent, np.zeros((1, policy.memory_size), "f4")),
                simulator=exported.games.fork(seat * 0, ~key, seat)
                if exported and policy.searches
                else None,
                team_key=child_keys(~child_keys(self._seed, self._game_began), team),
            )
        )
        if decision.memory is not None:
            self._memories[agent] = decision.memory
        if not exported:
            return self._agent_spaces.actions.decode(seat[0], decision.action)[0]
        action = decision.action[0]
        if action.dtype.kind == "f":
            return action.clip(-1, 1).astype(np.float32)
        return action if action.ndim else int(action)

    def _read(self, seat: int, observation: Any, info: Any, seen: Array, mask: Array) -> None:
        """Write a PettingZoo observation to `seen` ([1]) and its mask to `mask` ([actions])."""
        if self._exported:
            last = "observation" if isinstance(self._game.spec.actions, arena.Continuous) else MASK
            if not (isinstance(observation, Mapping) and {"observation", last} <= set(observation)):
                raise ArenaError(f"Give the whole observation: a dict with `{last}` in it.")
            value, names = observation["observation"], seen.dtype.names
            seen[0] = tuple(value[name] for name in names) if names else value
            flags = observation.get(MASK, True)
            mask[:] = np.concatenate(flags) if isinstance(flags, tuple) else flags
        else:
            self._agent_spaces.observations.writer(seat, seen)(observation)
            self._agent_spaces.actions.mask_writer(seat, mask)(observation, info)


def _no_batches(slots: int, drawn: bool) -> arena.Environment:
    raise ArenaError("This player wants games of its own, which your environment cannot give.")


@type_checked
def load_player(
    env: Any,
    player: str | os.PathLike[str],
    *,
    seed: int = 0,
    sequence_limit: int = SEQUENCE_LIMIT,
    action_levels: int = ACTION_LEVELS,
    **options: Any,
) -> PettingZooPlayer:
    """Load a player that can act for any agent of a PettingZoo environment.

    The result has two methods. `act(agent, observation, info=None)` returns an action to pass to
    `env.step`. `reset()` clears a recurrent player's memory, and is called between games.

    Args:
        env: an environment from `aec_env` or `parallel_env`, or any other PettingZoo environment.
            A trained player needs the one that it learnt. A player that searches needs one of
            Arena's own.
        player: a bot's name, a snapshot file, a run folder (its best member) or `RUN@MEMBER`.
        seed: decides the player's random choices.
        sequence_limit: the option of that name with which your own environment was learnt.
        action_levels: likewise.
        **options: the player's options, such as `temperature`.
    """
    if isinstance(env, type) or not (hasattr(env, "possible_agents") and hasattr(env, "unwrapped")):
        raise ArenaError(
            "load_player: `env` must be a PettingZoo environment that lists its "
            f"`possible_agents`, not {env!r:.80}."
        )
    return PettingZooPlayer(env, player, seed, Sizes(sequence_limit, action_levels), options)
