"""Tiny games and bots that each isolate one behaviour. Also loadable with `--plugin`."""

from dataclasses import replace

import numpy as np

import arena
from arena import Decision, Discrete, Game, Policy, Seat, Spec, draw, rivals, rule


@rule
def no_setup(state, rng):
    pass


@rule
def everyone(state, seat):
    return True


@rule
def alternate(state, seat):
    return state.moves % 2 == seat


@rule
def anything(state, seat, mask):
    for action in range(len(mask)):
        mask[action] = True


@rule
def show_moves(state, seat, out):
    out[0] = state.moves


@rule
def no_winner(state, scores):
    pass


def toy(step, *, fields=(), seats=None, actions=2, step_limit=100, traits=None, **rules):
    """A game with a move counter, whose rules default to the dullest possible."""
    spec = {"observation": np.dtype((np.float32, (1,)))} | (traits or {})
    defaults = {
        "reset": no_setup,
        "acts": alternate,
        "legal": anything,
        "observe": show_moves,
        "outcome": no_winner,
    }
    return Game(
        spec=Spec(
            name="toy",
            seats=seats or rivals(2),
            actions=Discrete(actions),
            step_limit=step_limit,
            **spec,
        ),
        state=np.dtype([("moves", np.int64), *fields]),
        step=step,
        **defaults | rules,
    )


def endless(step_limit=3):
    """One seat earns 1 a step until the limit."""

    @rule
    def step(state, actions, rewards, rng):
        state.moves += 1
        rewards[0] = 1
        return False

    return toy(step, seats=rivals(1), acts=everyone, step_limit=step_limit)


def short_or_long():
    """Lasts 3 or 50 moves. A seat's score is the sum of its actions."""

    @rule
    def reset(state, rng):
        state.length = 3 + 47 * draw(rng, 2)

    @rule
    def step(state, actions, rewards, rng):
        state.sums[state.moves % 2] += actions[state.moves % 2]
        state.moves += 1
        return state.moves == state.length

    @rule
    def outcome(state, scores):
        scores[0], scores[1] = state.sums[0], state.sums[1]

    fields = [("length", np.int64), ("sums", np.int64, (2,))]
    return toy(
        step, fields=fields, actions=4, reset=reset, outcome=outcome, traits={"chance": True}
    )


def relay(*, penalty: float = 0.0):
    """Two teams of two add their actions for three steps. Seat 0 is eliminated after the first."""

    @rule
    def alive(state, seat):
        return seat != 0 or state.moves == 0

    @rule
    def step(state, actions, rewards, rng):
        for seat in range(4):
            if alive(state, seat):
                state.sums[seat // 2] += actions[seat] * (2 if seat < 2 else 1)
                rewards[seat] = -penalty
        state.moves += 1
        return state.moves == 3

    @rule
    def outcome(state, scores):
        for seat in range(4):
            scores[seat] = state.sums[seat // 2] > state.sums[1 - seat // 2]

    return toy(
        step,
        fields=[("sums", np.int64, (2,))],
        seats=(Seat(0), Seat(0), Seat(1), Seat(1)),
        acts=alive,
        alive=alive,
        outcome=outcome,
        traits={"simultaneous": True, "zero_sum": False},
    )


def highest(*, players: int = 3):
    """Everyone names a number from 0 to 2, and that is their score."""

    @rule
    def step(state, actions, rewards, rng):
        for seat in range(players):
            state.named[seat] = rewards[seat] = actions[seat]
        return True

    @rule
    def outcome(state, scores):
        for seat in range(players):
            scores[seat] = state.named[seat]

    return toy(
        step,
        fields=[("named", np.int64, (players,))],
        seats=rivals(players),
        actions=3,
        acts=everyone,
        outcome=outcome,
        step_limit=1,
        traits={"simultaneous": True, "zero_sum": False, "score_range": (0, 2)},
    )


def lock():
    """Turn two dials at once. Only right and three open it, and none is not allowed."""

    @rule
    def legal(state, seat, mask):
        for option in range(6):
            mask[option] = option != 2

    @rule
    def step(state, actions, rewards, rng):
        state.moves = rewards[0] = actions[0, 0] == 1 and actions[0, 1] == 3
        return True

    @rule
    def outcome(state, scores):
        scores[0] = state.moves

    game = toy(step, seats=rivals(1), acts=everyone, legal=legal, outcome=outcome)
    spec = replace(game.spec, actions=arena.MultiDiscrete((2, 4)), zero_sum=False)
    return replace(game, spec=spec, action_names=("left", "right", "none", "one", "two", "three"))


def hide_and_seek():
    """One seat hides in one of two places as the other looks. Found in place 0, it pays double."""

    @rule
    def step(state, actions, rewards, rng):
        state.prize = 1 if actions[0] != actions[1] else actions[0] - 2
        outcome(state, rewards)
        return True

    @rule
    def outcome(state, scores):
        scores[0], scores[1] = state.prize, -state.prize

    @rule
    def observe(state, seat, out):
        out[0] = seat

    return toy(
        step,
        fields=[("prize", np.int64)],
        seats=(Seat(0, "hider"), Seat(1, "seeker")),
        acts=everyone,
        observe=observe,
        outcome=outcome,
        step_limit=1,
        traits={"simultaneous": True, "score_range": (-2, 2)},
    )


def pile(*, players: int = 3, stones: int = 11):
    """Take one to three stones. Taking two earns another turn, and the last stone wins."""

    @rule
    def reset(state, rng):
        state.left = stones

    @rule
    def acts(state, seat):
        return state.mover == seat

    @rule
    def legal(state, seat, mask):
        for action in range(min(3, state.left)):
            mask[action] = True

    @rule
    def step(state, actions, rewards, rng):
        state.left -= actions[state.mover] + 1
        if state.left == 0:
            outcome(state, rewards)
            return True
        state.mover = (state.mover + (actions[state.mover] != 1)) % players
        return False

    @rule
    def observe(state, seat, out):
        out[state.left] = 1

    @rule
    def outcome(state, scores):
        scores[state.mover] = 1

    return toy(
        step,
        fields=[("left", np.int64), ("mover", np.int64)],
        seats=rivals(players),
        actions=3,
        traits={
            "zero_sum": False,
            "score_range": (0, 1),
            "observation": np.dtype((np.uint8, (stones + 1,))),
        },
        **{part.__name__: part for part in (reset, acts, legal, observe, outcome)},
    )


def gamble(*, sure: float = 0.4):
    """Take a sure score, or roll a die and then name its parity, which wins two times in three."""

    @rule
    def step(state, actions, rewards, rng):
        state.moves += 1
        if state.moves == 1 and actions[0] == 1:
            state.die = draw(rng, 2)
            return False
        won = (actions[0] == state.die) == (draw(rng, 3) > 0)
        state.score = state.sure if state.moves == 1 else won
        return True

    @rule
    def observe(state, seat, out):
        out[0] = state.moves + state.die

    @rule
    def outcome(state, scores):
        scores[0] = state.score

    return toy(
        step,
        fields=[("die", np.int64), ("score", np.float64), ("sure", np.float64)],
        tunables={"sure": sure},
        seats=rivals(1),
        acts=everyone,
        observe=observe,
        outcome=outcome,
        traits={"chance": True, "zero_sum": False, "score_range": (0, 1)},
    )


class Always(Policy):
    """Plays one action, legal or not."""

    deterministic = True

    def __init__(self, game=None, action: int = 0):
        self.action = action

    def act(self, request):
        return Decision(action=np.full(len(request.seat), self.action))


class FirstLegal(Policy):
    deterministic = True

    def __init__(self, game=None):
        pass

    def act(self, request):
        return Decision(action=request.mask.argmax(axis=1))


class Rattled(Policy):
    """Unbeatable at rock, paper, scissors, except that two papers in a row make it throw rock."""

    def __init__(self, game):
        pass

    def act(self, request):
        rattled = request.observation[:, :2, 1, 1].all(axis=1)
        fair = arena.sample(np.zeros(request.mask.shape), request.mask, request.key).action
        return Decision(action=np.where(rattled, 0, fair))


class Dunce(arena.Agent, arena.Learner):
    """Plays at random and never learns, though its weights keep changing."""

    slots, jobs = 16, 0

    def learner(self, game, seed):
        self.policy = arena.load_player(game, "random")
        return self

    def player(self, weights):
        return lambda game: arena.load_player(game, "random")

    def train(self, context):
        while context.has_budget():
            context.collect(self.slots)
        self.jobs += 1
        return {"jobs": self.jobs, "progress": context.progress}

    def weights(self):
        return {"jobs": self.jobs}

    save = weights

    def restore(self, saved):
        self.jobs = saved["jobs"]


@arena.hookimpl
def register_environments(register):
    register("relay", relay)
    register("highest", highest)
    register("hide_and_seek", hide_and_seek)
    register("pile", pile)
    register("lock", lock)


@arena.hookimpl
def register_opponents(register):
    register("always", Always)
    register("first", FirstLegal)
    register("rattled", Rattled)


@arena.hookimpl
def register_agents(register):
    register("dunce", Dunce)


def counting(paid=False):
    """Two teams of two count their ones for three steps. It has terms and a global state."""

    @rule
    def step(state, actions, rewards, rng):
        for seat in range(4):
            state.ones[seat] += actions[seat]
        state.moves += 1
        if paid and state.moves == 3:
            outcome(state, rewards)
        return state.moves == 3

    @rule
    def observe(state, seat, out):
        out.flags[seat % 2], out.clock[0] = 1, state.moves / 4

    @rule
    def outcome(state, scores):
        lead = state.ones[0] + state.ones[1] - state.ones[2] - state.ones[3]
        for seat in range(4):
            scores[seat] = (lead if seat < 2 else -lead) / 6

    @rule
    def global_state(state, seat, out):
        for other in range(4):
            out[other] = state.ones[seat ^ other]

    @rule
    def terms(state, seat, totals):
        totals[0], totals[1] = state.ones[seat], state.moves

    traits = {
        # Packed as it is written, the float would not be aligned.
        "observation": np.dtype([("flags", np.uint8, (3,)), ("clock", np.float32, (1,))]),
        "simultaneous": True,
        "reward_terms": ("ones", "moves"),
        "global_features": 4,
    }
    return toy(
        step,
        fields=[("ones", np.int64, (4,))],
        seats=(Seat(0), Seat(0), Seat(1), Seat(1)),
        traits=traits,
        acts=everyone,
        observe=observe,
        outcome=outcome,
        global_state=global_state,
        terms=terms,
    )


def orchard():
    """Pick for 1, or plant, which pays 3 on the next step. It lasts 3 steps, and has no score."""

    @rule
    def step(state, actions, rewards, rng):
        rewards[0] = 3 * state.planted + (actions[0] == 0)
        state.planted, state.picked = actions[0], state.picked + (actions[0] == 0)
        state.moves += 1
        return state.moves == 3

    @rule
    def observe(state, seat, out):
        out[0, 0, state.moves], out[0, 0, 4] = 1, state.planted

    @rule
    def terms(state, seat, totals):
        totals[0] = state.picked

    @rule
    def auxiliary(state, seat, out):
        out[0] = state.picked / 3

    traits = {
        "observation": np.dtype((np.uint8, (1, 1, 5))),
        "score_range": (0, 9),
        "zero_sum": False,
    }
    return toy(
        step,
        fields=[("planted", np.int64), ("picked", np.int64)],
        seats=rivals(1),
        traits=traits | {"reward_terms": ("picked",), "auxiliary_targets": 1},
        acts=everyone,
        **{part.__name__: part for part in (observe, terms, auxiliary)},
    )


def doors():
    """A prize lies behind door 0 one time in three, and else door 1. It cannot be dealt anew."""

    @rule
    def reset(state, rng):
        state.prize = draw(rng, 3) > 0

    @rule
    def step(state, actions, rewards, rng):
        state.moves = actions[0] == state.prize
        outcome(state, rewards)
        return True

    @rule
    def outcome(state, scores):
        scores[0] = state.moves

    traits = {"chance": True, "hidden_information": True, "zero_sum": False, "score_range": (0, 1)}
    rules = {"reset": reset, "acts": everyone, "outcome": outcome}
    return toy(
        step, fields=[("prize", np.int64)], seats=rivals(1), actions=3, traits=traits, **rules
    )
