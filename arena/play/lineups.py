"""Lineups, which say who sits in each seat, and the random openings that vary their games."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from arena.contracts.environment import Environment
from arena.contracts.league import LeagueView, Lineup
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Actions, Spec
from arena.engine.sampling import random_actions, sample_uniform
from arena.errors import ArenaError


def rotations(spec: Spec, players: Sequence[str]) -> list[Lineup]:
    """Return lineups that rotate the players through the teams. A player may take several."""
    return [
        tuple(players[(team + turn) % spec.teams % len(players)] for team in spec.team_of_seat)
        for turn in range(spec.teams)
    ]


def check_lineups(view: LeagueView, lineups: Mapping[Lineup, float], matchmaker: str) -> None:
    """Refuse what a matchmaker should not have returned."""
    learner, roles = view.learner.name, view.spec.role_of_seat
    members = {member.name: member for member in view.members}
    for lineup, weight in lineups.items():
        if len(lineup) != len(roles) or learner not in lineup or not members.keys() >= set(lineup):
            raise ArenaError(
                f"Matchmaker '{matchmaker}' gave {lineup}. It must name a member for "
                f"each of the {len(roles)} seats, and '{learner}' must be one of them."
            )
        for name, role in zip(lineup, roles, strict=True):
            if not members[name].plays(role):
                raise ArenaError(f"Matchmaker '{matchmaker}' gave '{name}' the role '{role}'.")
        if not (math.isfinite(weight) and weight >= -1e-12):
            raise ArenaError(f"Matchmaker '{matchmaker}' gave {lineup} the weight {weight}.")
    if sum(lineups.values()) <= 0:
        raise ArenaError(f"Matchmaker '{matchmaker}' gave no lineup any weight.")


class Uniform(Policy):
    """Plays a legal action uniformly at random."""

    tensors = True

    def __init__(self, actions: Actions) -> None:
        self._actions = actions

    def act(self, request: Request) -> Decision:
        return Decision(action=sample_uniform(self._actions, request.mask, request.key))


class AsInMatches(Policy):
    """Plays in training games as a policy does in matches, without exploring."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.memory_size, self.searches = policy, policy.memory_size, policy.searches
        self.tensors, self.uses_team_key = policy.tensors, policy.uses_team_key
        self.reads_text = policy.reads_text

    def act(self, request: Request) -> Decision:
        return self._policy.act(replace(request, training=False))


def usual_opening(env: Environment) -> int:
    """Return enough random steps for about 1,000 openings, but at most a quarter of a game."""
    steps, openings = 0, 1.0
    env.reset(0, numbers=np.zeros(1, int))
    while openings < 1000 and steps < min(env.spec.step_limit // 4, 10) and env.acting.any():
        actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
        actions[env.acting] = random_actions(env)
        steps, openings = steps + 1, openings * env.masks[env.acting].sum(axis=1).prod(dtype=float)
        env.step(actions)
    return steps
