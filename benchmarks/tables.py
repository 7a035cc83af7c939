"""What the leagues of the table games find: `python -m benchmarks.tables FINDING...`."""

import numpy as np

import arena
from benchmarks.gnubg import gnu_backgammon
from benchmarks.worlds import main, scheduler_of, score


def shogi(game, games):
    def finding(train):
        run = train("shogi", {"game": game}) + ",simulations=200"
        return score(game, run, "mcts,simulations=1000", games=games)

    return finding


def backgammon(train):
    run = train("backgammon") + ",simulations=16"
    with gnu_backgammon() as expert:
        found = {"GNU Backgammon": score("backgammon", run, expert, games=1000)}
    return found | {"mcts": score("backgammon", run, "mcts,simulations=1000", games=30)}


def mahjong(train):
    def first_places(player):
        """Return the share of the rounds with a winner that end with it ahead, over all seats."""
        first = won = 0
        for seat in range(3):
            players = np.roll([player, "scripted", "scripted"], seat).tolist()
            env = (scheduler := scheduler_of("mahjong", *players, games=2000)).env
            while env.acting.any():
                scheduler.step()
            has_winner = env.records["game"]["state"]["values"].any(axis=(1, 2))
            first += (env.outcomes[has_winner].argmax(axis=1) == seat).sum()
            won += has_winner.sum()
        return round(float(first / won), 3)

    run = train("mahjong")
    return {"clone": first_places(f"{run}@main-0"), "after self-play": first_places(run)}


def together(game, *players, games):
    return round(arena.match(game, players, games=games).players[0].mean_return, 2)


def hanabi(game):
    runs = []

    def finding(train):
        runs.append(run := train("hanabi", {"game": game}))
        crossed = [together(game, run, other, games=2000) for other in runs[:-1]]
        return {"self-play": together(game, run, games=2000), "with earlier seeds": crossed}

    return finding


def overcooked(train):
    return together("overcooked", train("overcooked"), games=100)


def co_play(train):
    """Pair each method with four strangers, which learnt by self-play from other seeds."""
    strangers = [train("overcooked", seeds=1000 + 100 * n, share=1 / 8) for n in range(4)]
    runs = {
        "self-play": train("overcooked", share=1 / 4),
        "fictitious co-play": train("overcooked", {"method": "fictitious_co_play"}),
    }
    return {"strangers": [together("overcooked", each, games=40) for each in strangers]} | {
        name: {
            "with itself": together("overcooked", run, games=40),
            "with strangers": [together("overcooked", run, each, games=40) for each in strangers],
        }
        for name, run in runs.items()
    }


FINDINGS = {
    "shogi": shogi("shogi", games=20),
    "minishogi": shogi("shogi,size=5", games=100),
    "backgammon": backgammon,
    "mahjong": mahjong,
    "hanabi": hanabi("hanabi"),
    "small-hanabi": hanabi("hanabi,small=true"),
    "overcooked": overcooked,
    "co-play": co_play,
}

if __name__ == "__main__":
    main(FINDINGS, __doc__)
