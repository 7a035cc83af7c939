"""What the PettingZoo adapter costs over a bare loop, and what its shipped scenarios learn."""

import argparse
from statistics import median
from tempfile import TemporaryDirectory

import mpe2  # noqa: F401 (it registers its environments)
import pettingzoo

import arena
import arena_league
from arena.engine.bench import steps_per_second
from arena.play.match import play_series
from benchmarks.common import rate_of

GAMES = 192


def turn_based_game(env):
    env.reset()
    steps = 0
    for agent in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        done = terminated or truncated
        env.step(None if done else env.action_space(agent).sample(observation["action_mask"]))
        steps += not done
    return steps


def parallel_game(env):
    env.reset()
    steps = 0
    while env.agents:
        env.step({agent: env.action_space(agent).sample() for agent in env.agents})
        steps += 1
    return steps


def overhead(kind, name, play):
    env = pettingzoo.make(kind, name)
    games = [arena.load_game(f"pettingzoo:{name}", workers=workers) for workers in (0, 2)]
    trials = [
        [rate_of(lambda: play(env), 1), *(steps_per_second(game, 32, 1) for game in games)]
        for _ in range(3)
    ]
    bare, ours, shared = map(median, zip(*trials, strict=True))
    print(
        f"{name}: bare loop {bare:,.0f} steps/s, Arena {ours:,.0f} "
        f"({bare / ours - 1:+.0%} time), with two workers {shared:,.0f}"
    )


def learning(scenario, minutes):
    """Print the mean return of the best in each team, against random play in the others."""
    with TemporaryDirectory() as folder:
        table = arena_league.run(scenario, out=folder, minutes=minutes)
        game = arena.load_game(table.game)
        players = {name: arena.load_player(game, name) for name in (folder, "random")}
    for team in range(game.spec.teams):
        returns = []
        for name in players:
            lineup = tuple(name if own == team else "random" for own in game.spec.team_of_seat)
            results = play_series(game, players, [[lineup]], GAMES, seed=0)
            returns.append(sum(r.returns[game.spec.seat_of_team[team]] for r in results) / GAMES)
        print(
            f"{scenario}, {table.steps:,} steps, team {team}: "
            f"return {returns[0]:.2f}, where random play gets {returns[1]:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    minutes = parser.parse_args().minutes
    overhead("aec", "classic/connect_four-v3", turn_based_game)
    overhead("parallel", "mpe/simple_spread-v4", parallel_game)
    for scenario in ("pettingzoo-connect4", "simple-spread", "simple-tag"):
        learning(scenario, minutes)
