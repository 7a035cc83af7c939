"""Fixed bots that play any game, players from elsewhere, and the matchmakers."""

import os
from pathlib import Path
from typing import Any

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_opponents(register: Register) -> None:
    register("random", "arena_opponents.bots:Random", "Any legal action, with equal chance")
    register("greedy", "arena_opponents.bots:Greedy", "Wins if it can, and avoids a loss in one")
    register("mcts", "arena_opponents.bots:mcts", "Monte Carlo tree search with rollouts")
    register("minimax", "arena_opponents.bots:minimax", "Alpha-beta search to a depth")
    register("scripted", "arena_opponents.bots:scripted", "The game's own bot, if it has one")
    register("cfr", "arena_opponents.bots:cfr", "A near-perfect player of small games, by CFR+")


@hookimpl
def register_matchmakers(register: Register) -> None:
    for name, target, summary in (
        ("self", "SelfPlay", "The learner's own current weights"),
        ("uniform", "Uniform", "Every target equally often"),
        ("pfsp", "Prioritised", "Targets weighted by the score against them"),
        ("psro", "Equilibrium", "The Nash or alpha-rank mixture of the targets"),
        ("tizero", "ChallengeAndGeneralise", "Beat the newest snapshot, then all of them"),
        ("partners", "Partners", "One seat beside each partner in turn, for co-operation"),
        ("alphastar_main", "Main", "Self-play, PFSP and checks for forgetting"),
        ("alphastar_main_exploiter", "MainExploiter", "The mains, or easier snapshots"),
        ("alphastar_league_exploiter", "LeagueExploiter", "Capped PFSP over the league"),
    ):
        register(name, f"arena_opponents.matchmakers:{target}", summary)


@hookimpl
def resolve_name(kind: str, name: str) -> Any:
    """Return the player of an ONNX file, or the agent as whose snapshot a run keeps one."""
    is_model = kind == "opponent" and name.lower().endswith(".onnx") and not os.path.isdir(name)
    if not (is_model or (kind, name) == ("agent", "onnx")):
        return None
    from arena_opponents.outside import OnnxAgent, onnx_factory  # NumPy is slow to import

    return OnnxAgent if kind == "agent" else onnx_factory(Path(name))


@hookimpl
def _player_of(player: Any) -> Any:
    from arena_opponents.outside import factory_of

    return factory_of(player)
