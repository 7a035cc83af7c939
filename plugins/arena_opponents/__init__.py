"""Fixed bots that play any game, and the matchmakers."""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_opponents(register: Register) -> None:
    register("random", "arena_opponents.random:Random", "Any legal action, with equal chance")
    register("greedy", "arena_opponents.greedy:Greedy", "Wins if it can, and avoids a loss in one")
    register("mcts", "arena_opponents.search:mcts", "Monte Carlo tree search with rollouts")
    register("minimax", "arena_opponents.search:minimax", "Alpha-beta search to a depth")
    register("scripted", "arena_opponents.scripted:scripted", "The game's own bot, if it has one")
    register("cfr", "arena_opponents.search:cfr", "A near-perfect player of small games, by CFR+")


@hookimpl
def register_matchmakers(register: Register) -> None:
    for name, target, summary in (
        ("self", "matchmakers:SelfPlay", "The learner's own current weights"),
        ("uniform", "matchmakers:Uniform", "Every target equally often"),
        ("pfsp", "matchmakers:Prioritised", "Targets weighted by the score against them"),
        ("psro", "matchmakers:Equilibrium", "The Nash or alpha-rank mixture of the targets"),
        ("tizero", "tizero:ChallengeAndGeneralise", "Beat the newest snapshot, then all of them"),
        ("alphastar_main", "alphastar:Main", "Self-play, PFSP and checks for forgetting"),
        ("alphastar_main_exploiter", "alphastar:MainExploiter", "The mains, or easier snapshots"),
        ("alphastar_league_exploiter", "alphastar:LeagueExploiter", "Capped PFSP over the league"),
    ):
        register(name, f"arena_opponents.{target}", summary)
