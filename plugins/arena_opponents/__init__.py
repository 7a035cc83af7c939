"""Fixed bots that play any game, and the matchmakers."""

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
        ("alphastar_main", "Main", "Self-play, PFSP and checks for forgetting"),
        ("alphastar_main_exploiter", "MainExploiter", "The mains, or easier snapshots"),
        ("alphastar_league_exploiter", "LeagueExploiter", "Capped PFSP over the league"),
    ):
        register(name, f"arena_opponents.matchmakers:{target}", summary)
