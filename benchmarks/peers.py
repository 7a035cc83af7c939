"""Other engines, measured the way Arena is."""

import random
import time

import numpy as np
import pyspiel

import arena
from arena.play.scheduler import ask

OPENSPIEL = {"connect4": "connect_four", "leduc": "leduc_poker", "go": "go(board_size=9)"}
PGX = {"connect4": "connect_four", "leduc": "leduc_holdem", "go": "go_9x9"}
for table in (OPENSPIEL, PGX):
    table |= {game: game for game in ("othello", "hex", "chess", "shogi", "backgammon")}
OPENSPIEL["hanabi"] = "hanabi"
PGX_BATCH_AT_MOST = {"go": 1 << 16, "chess": 1 << 12}  # on a GPU, since its states are large
PGX_STEPS_PER_CALL = 64


def openspiel_mcts(simulations, seed):
    """Return Connect Four and OpenSpiel's C++ MCTS, with its solver and its example's settings."""
    game, evaluator = pyspiel.load_game("connect_four"), pyspiel.RandomRolloutEvaluator(1, seed)
    return game, pyspiel.MCTSBot(game, evaluator, 2.0, simulations, 1000, True, seed, False)


def openspiel_mcts_move(line, simulations, seed):
    """Return that search's move after a line of Connect Four moves."""
    game, bot = openspiel_mcts(simulations, seed)
    state = game.new_initial_state()
    for move in line:
        state.apply_action(move)
    return bot.step(state)


def openspiel(game, seconds):
    """Return OpenSpiel's random legal steps a second, with observation, mask and auto-reset.

    It is driven from a Python loop on one core, as its users drive it. Chance nodes are not steps.
    """
    loaded = pyspiel.load_game(OPENSPIEL[game])
    state, steps, start = loaded.new_initial_state(), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        for _ in range(1000):
            if state.is_terminal():
                state = loaded.new_initial_state()
            if not state.is_chance_node():
                state.observation_tensor()
                steps += 1
            state.apply_action(random.choice(state.legal_actions()))
    return steps / elapsed


def pgx(game, batch, steps_per_call=PGX_STEPS_PER_CALL):
    """Return a function that measures that rate for pgx: jitted, all cores, many steps a call."""
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(PGX[game])
    step = jax.vmap(auto_reset(env.step, env.init))

    def one_step(state, key):
        choice, chance = jax.random.split(key)
        action = jax.random.categorical(choice, jnp.where(state.legal_action_mask, 0.0, -jnp.inf))
        return step(state, action, jax.random.split(chance, batch)), None

    @jax.jit
    def many_steps(state, key):
        key, spent = jax.random.split(key)
        return jax.lax.scan(one_step, state, jax.random.split(spent, steps_per_call))[0], key

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, batch))
    carried = jax.block_until_ready(many_steps(*many_steps(state, key)))

    def rate(seconds):
        nonlocal carried
        steps, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            carried = jax.block_until_ready(many_steps(*carried))
            steps += batch * steps_per_call
        return steps / elapsed

    return rate


def jaxmarl(game, batch, seconds):
    """Return JaxMARL's agent-steps a second of random legal play: jitted, on all cores."""
    import jax
    import jax.numpy as jnp
    from jaxmarl import make
    from jaxmarl.environments.smax import map_name_to_scenario

    env = make(game, **({"scenario": map_name_to_scenario("3m")} if game == "SMAX" else {}))

    def one_step(state, key):
        *keys, chance = jax.random.split(key, len(env.agents) + 1)
        masks = dict.fromkeys(env.agents, jnp.ones(6))
        if game != "overcooked":
            masks = (env.get_legal_moves if game == "hanabi" else env.get_avail_actions)(state)
        pairs = zip(env.agents, keys, strict=True)
        actions = {
            agent: jax.random.categorical(own, jnp.log(masks[agent])) for agent, own in pairs
        }
        seen, state, *_ = env.step(chance, state, actions)
        return state, seen

    def all_steps(carried, keys):
        return jax.vmap(one_step)(carried[0], keys), None

    many_steps = jax.jit(lambda carried, keys: jax.lax.scan(all_steps, carried, keys)[0])
    keys = jax.random.split(jax.random.PRNGKey(0), (32, batch))
    _, state = jax.vmap(env.reset)(keys[0])
    carried = jax.block_until_ready(many_steps(jax.vmap(one_step)(state, keys[0]), keys))
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        carried = jax.block_until_ready(many_steps(carried, keys))
        steps += 32 * batch * (1 if game == "hanabi" else len(env.agents))
    return steps / elapsed


def magent(seconds):
    """Return MAgent2's agent-steps a second, through its C++ engine's own arrays, without dicts."""
    from magent2.environments import battle_v4

    env, steps, start = battle_v4.parallel_env(map_size=45), 0, time.perf_counter()
    generator = np.random.default_rng(0)
    while (elapsed := time.perf_counter() - start) < seconds:
        env.reset()
        for _ in range(200):
            for team in env.handles:
                count = len(env.env.get_observation(team)[0])
                env.env.set_action(team, generator.integers(21, size=count, dtype=np.int32))
                steps += count
            env.env.step()
            for team in env.handles:
                env.env.get_reward(team)
            env.env.clear_dead()
    return steps / elapsed


def riichienv(seconds):
    """Return the decisions a second of riichienv's random play, each with its observation."""
    import riichienv

    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        offers = (env := riichienv.RiichiEnv(game_mode="3p-red-single")).reset()
        while not env.done():
            for offer in offers.values():
                offer.encode()
            steps += len(offers)
            offers = env.step({s: random.choice(own.legal_actions()) for s, own in offers.items()})
    return steps / elapsed


def as_openspiel_policy(game, policy):
    """Return a poker policy as OpenSpiel's table, by setting up each of its states in Arena."""
    from open_spiel.python.policy import TabularPolicy

    table = TabularPolicy(pyspiel.load_game(f"{game.spec.name}_poker"))
    env = arena.make_env(game, 1)
    for row, state in enumerate(table.states):
        env.reset(0)
        first, second, *moves = state.full_history()
        cards = env.records["game"]["state"]
        cards["cards"] = first.action, second.action
        for move in moves:
            if move.player == pyspiel.PlayerId.CHANCE:
                cards["public"] = move.action
            else:
                env.step(np.full((1, 2), move.action))
        dealt = env.fork([0], env.keys)  # works the observations out anew
        decision = ask(policy, dealt, *np.nonzero(dealt.acting))
        certain = np.arange(game.spec.actions.count) == decision.action[0]
        probs = np.array(certain if policy.deterministic else decision.probabilities[0], float)
        table.action_probability_array[row] = probs / probs.sum()
    return table
