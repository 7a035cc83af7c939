"""How near fresh games find a run's player to the ratings that it is asked to play at."""

import argparse
import math
import re

import arena
import arena_league

NEAR_RANDOM = 600  # beyond this, a match against random has too few losses to tell


def lead(game, first, second, games):
    score = arena.match(game, [first, second], games=games, seed=1).players[0].score
    return 400 * math.log10(score / (1 - score))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--games", type=int, default=2000)
    given = parser.parse_args()
    game = arena.load_game(arena_league.standings(given.run).game)
    try:
        arena.load_player(game, given.run, elo=1e6)
    except arena.ArenaError as refusal:
        top = int(re.search(r"range is -?\d+ to (-?\d+)", str(refusal))[1])
    players = {elo: f"{given.run},elo={elo}" for elo in (top * n // 6 for n in range(1, 6))}
    table = arena_league.tournament(game, ["random", *players.values()], games=given.games, seed=1)
    found, below = {member.name: member.elo for member in table.members}, (0, "random")
    for elo, player in players.items():
        direct = lead(game, player, "random", 4 * given.games) if elo < NEAR_RANDOM else math.nan
        stepped = below[0] + lead(game, player, below[1], given.games)
        print(
            f"asked {elo}: {found[player]:.0f} in a tournament, {stepped:.0f} against the one "
            f"below, {direct:.0f} against random"
        )
        below = elo, player


if __name__ == "__main__":
    main()
