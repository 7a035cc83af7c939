"""Arena's crowds beside MAgent2 and JaxMARL: `python -m benchmarks.crowds [PART]...`.

The parts are `agree`, `speed`, `scaling` and `viewer`. The first two need magent2 and jaxmarl.
"""

import os
import sys
import time
from itertools import islice

import numpy as np

import arena
from arena.engine.layout import slot_dtype
from arena.engine.sampling import random_actions
from arena.play.scheduler import ask
from arena_games.battle import rules as battle
from arena_games.overcooked import kitchens
from arena_games.skirmish import rules as skirmish
from benchmarks import peers
from benchmarks.common import arena_json

SECONDS = 2


def started(game, seed=0):
    """Return an environment of one game, and its state, which can be written to."""
    (env := arena.make_env(arena.load_game(game), 1)).reset(seed, numbers=np.zeros(1, int))
    return env, env.records["game"]["state"][0]


def bot_actions(bot, env, generator):
    """Return the scripted bot's actions, of which a fifth are replaced by random ones."""
    actions = (generator.random(env.masks.shape) * env.masks).argmax(axis=2)
    chosen = np.nonzero(env.acting & (generator.random(env.acting.shape) < 0.8))
    actions[chosen] = ask(bot, env, *chosen).action
    return actions[0]


def without_conflicts(state, actions, acting):
    """Make those stay whose result would depend on the order, which each engine draws itself.

    So do those whose blow would leave exactly no health, where MAgent2's rounding decides.
    """
    sides, taken = np.repeat([1, -1], len(actions) // 2), set()
    for seat in np.flatnonzero(acting):
        across, down = battle.OFFSETS[actions[seat]]
        cell = state["y"][seat] + down, state["x"][seat] + across * sides[seat]
        attacks = actions[seat] >= battle.ATTACK
        may_die = state["health"][seat] < battle.DAMAGE and attacks
        is_exact = attacks and state["health"][state["cells"][cell] - 1] == battle.DAMAGE
        if cell in taken or may_die or is_exact or (state["cells"][cell] and not attacks):
            actions[seat] = battle.STAY
        else:
            taken.add(cell)
    return actions


def magent_battles(games):
    """Play both engines from MAgent2's start, and compare places, deaths, views and rewards."""
    from magent2.environments import battle_v4

    bot = arena.load_player(arena.load_game("battle"), "scripted")
    generator = np.random.default_rng(0)
    steps = 0
    offsets = battle.OFFSETS.tolist()
    mirrored = [
        offsets.index([-x, y], battle.ATTACK * (a >= battle.ATTACK))
        for a, (x, y) in enumerate(offsets)
    ]
    for seed in range(games):
        theirs, (env, state) = battle_v4.parallel_env(map_size=45), started("battle", seed)
        theirs.reset(seed=seed)
        names, places = theirs.agents[:], np.vstack([theirs.env.get_pos(h) for h in theirs.handles])
        state["cells"][state["cells"] > 0] = 0
        state["x"], state["y"] = places.T + battle.SIGHT
        state["cells"][state["y"], state["x"]] = 1 + np.arange(len(names))
        actions = np.full(len(names), battle.STAY)
        while not env.over[0]:
            living = np.flatnonzero(env.acting[0])
            given = {names[s]: mirrored[actions[s]] if s >= 81 else actions[s] for s in living}
            seen, rewards, *_ = theirs.step(given)
            env.step(actions[None])
            if env.over[0]:
                break
            left = np.flatnonzero(env.acting[0])
            assert [names[seat] for seat in left] == theirs.agents
            places = np.vstack([theirs.env.get_pos(h) for h in theirs.handles]) + battle.SIGHT
            assert np.array_equal(places, np.c_[state["x"], state["y"]][left])
            assert np.allclose(
                [rewards[names[s]] for s in living], env.rewards[0, living], atol=1e-4
            )
            for seat in left:
                window = env.observations["window"][0, seat, :, :, :: -1 if seat >= 81 else 1]
                assert np.array_equal(
                    window[[0, 1, 3]], seen[names[seat]].transpose(2, 0, 1)[[0, 1, 3]]
                )
                assert abs(100 * seen[names[seat]][6, 6, 2] - state["health"][seat]) < 0.01
            actions = without_conflicts(state, bot_actions(bot, env, generator), env.acting[0])
            steps += len(living)
    return steps


def smax_fights(games, name):
    """Compare each step from a copied state. A reload has a random length, and is left out."""
    import jax
    from jaxmarl.environments.smax import SMAX, map_name_to_scenario

    theirs, key = SMAX(scenario=map_name_to_scenario(name)), jax.random.PRNGKey(0)
    game, generator, steps = f"skirmish,map={name}", np.random.default_rng(0), 0
    bot, (_, blank) = arena.load_player(arena.load_game(game), "scripted"), theirs.reset(key)
    for seed in range(games):
        env, state = started(game, seed)
        units, second = state["units"], np.arange(theirs.num_agents) >= state["split"]
        while not env.over[0]:
            actions = np.where(env.acting[0], bot_actions(bot, env, generator), skirmish.STOP)
            turned = np.where(actions < skirmish.STOP, (actions + 2) % 4, actions)
            turned = np.where(
                actions >= skirmish.ATTACK,
                2 * skirmish.ATTACK + state["split"] - 1 - actions,
                turned,
            )
            before = blank.replace(
                unit_positions=np.c_[units["x"], units["y"]],
                unit_health=units["health"].copy(),
                unit_alive=units["health"] > 0,
                unit_weapon_cooldowns=units["reload"].copy(),
            )
            given = dict(zip(theirs.agents, np.where(second, turned, actions), strict=True))
            after = jax.block_until_ready(theirs.step_env(key, before, given)[1])
            env.step(actions[None])
            living = units["health"] > 0
            assert np.allclose(after.unit_health, units["health"], atol=1e-3)
            assert np.allclose(
                after.unit_positions[living], np.c_[units["x"], units["y"]][living], atol=1e-3
            )
            steps += 1
    return steps


def jaxmarl_kitchen(games, name):
    """Play both engines from one start, and compare places, hands and rewards."""
    import jax
    from jaxmarl.environments.overcooked import Overcooked, overcooked_layouts

    names = {
        "asymmetric_advantages": "asymm_advantages",
        "coordination_ring": "coord_ring",
        "forced_coordination": "forced_coord",
    }
    theirs = Overcooked(layout=overcooked_layouts[names.get(name, name)])
    generator = np.random.default_rng(0)
    step, items, soups = jax.jit(theirs.step_env), {1: 0, 3: 1, 5: 2, 9: 3}, 0
    for seed in range(games):
        env, state = started(f"overcooked,kitchen={name}")
        _, other = theirs.reset(key := jax.random.PRNGKey(seed))
        assert np.array_equal(other.wall_map, state["tiles"] > 0)
        state["places"], state["facing"] = other.agent_pos, other.agent_dir_idx
        while not env.over[0]:
            actions = generator.choice(6, 2, p=[0.17] * 4 + [0.02, 0.3])
            _, other, rewards, *_ = step(key, other, dict(zip(theirs.agents, actions, strict=True)))
            env.step(actions[None])
            assert np.array_equal(other.agent_pos, state["places"])
            assert [items[item] for item in other.agent_inv.tolist()] == state["held"].tolist()
            assert rewards["agent_0"] == env.rewards[0, 0]
        soups += state["score"] // 20
    return soups


def agree():
    print(f"battle: {magent_battles(5):,} soldiers' steps agree with MAgent2", flush=True)
    for name in ("3m", "2s3z", "5m_vs_6m"):
        print(f"skirmish {name}: {smax_fights(30, name):,} steps agree with SMAX", flush=True)
    for name in kitchens.KITCHENS:
        print(
            f"{name}: 30 games agree with JaxMARL, with {jaxmarl_kitchen(30, name)} soups",
            flush=True,
        )


def agent_steps(game):
    """Return the decisions a second of random play, which count only living agents."""
    env, acting = arena.make_env(arena.load_game(game), 4), []
    actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
    env.reset(0)
    for _ in range(300):
        acting.append(env.acting.sum() / env.slots)
        actions[env.acting] = random_actions(env)
        env.step(actions)
    return (
        np.mean(acting)
        * arena_json("bench", game, "--seconds", SECONDS, "--device=cpu")["steps_per_second"]
    )


def speed():
    for game, name, theirs in (
        ("battle", "MAgent2", lambda: peers.magent(SECONDS)),
        (
            "skirmish",
            "JaxMARL",
            lambda: max(peers.jaxmarl("SMAX", n, SECONDS) for n in (256, 2048)),
        ),
        (
            "overcooked",
            "JaxMARL",
            lambda: max(peers.jaxmarl("overcooked", n, SECONDS) for n in (256, 2048)),
        ),
    ):
        ours, other = agent_steps(game), theirs()
        print(
            f"{game}: {ours:,.0f} agent-steps a second, {name} {other:,.0f}; {ours / other:.1f}x",
            flush=True,
        )


def scaling():
    for game in (
        "battle,soldiers=50",
        "battle,soldiers=500",
        "survival,agents=100",
        "survival,agents=1000",
    ):
        loaded = arena.load_game(game)
        memory = slot_dtype(loaded).itemsize / len(loaded.spec.seats)
        print(
            f"{game}: {1e9 / agent_steps(game):.0f} ns and {memory:,.0f} bytes an agent", flush=True
        )


def viewer():
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    from arena.viewer.camera import Camera
    from arena.viewer.canvas import pygame
    from arena.viewer.playlists import Contestants, Playlist, play_batch
    from arena.viewer.screen import WINDOW_SIZE, Screen, ScreenState
    from arena.viewer.views import view_of

    for name in ("battle,soldiers=1000", "survival,agents=1024"):
        view = view_of(game := arena.load_game(name))
        bots = Contestants({side: arena.load_player(game, "scripted") for side in "ab"}, {})
        *_, games = islice(
            play_batch(
                Playlist(name=name, game=game, contestants=lambda _, bots=bots: bots),
                view,
                0,
                size=1,
                seed=0,
            ),
            90,
        )
        screen, surface = Screen(game, view), pygame.Surface(WINDOW_SIZE)
        for camera in (Camera(), Camera(zoom=4, following=games[0].frames[-1].scene.acting[0])):
            start = time.perf_counter()
            for step in range(30, 90):
                screen.draw(surface, ScreenState(games=games, step=step, camera=camera))
            print(f"{name}, zoom {camera.zoom}: {60 / (time.perf_counter() - start):.0f} frames/s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agree, speed, scaling, viewer)}
    for part in sys.argv[1:] or parts:
        parts[part]()
