"""Small PettingZoo environments that each isolate one behaviour."""

import os
from pathlib import Path
from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

COUNTER = spaces.Box(0, 99, (1,))


class Scripted(ParallelEnv):
    """Two agents see a step counter for four steps, and earn their action."""

    metadata: ClassVar = {"name": "scripted"}
    possible_agents = first_agents = ("a", "b")
    length = 4

    def observation_space(self, agent):
        return COUNTER

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.first_agents), 0
        self.rng = np.random.default_rng(seed)
        self.secret = self.rng.integers(3)
        return {a: self.observe(a) for a in self.agents}, {a: self.info(a) for a in self.agents}

    def observe(self, agent):
        return np.float32([self.time])

    def info(self, agent):
        return {}

    def reward(self, agent, action):
        assert self.action_space(agent).contains(action)
        return float(action)

    def ending(self, agent):
        return self.time == self.length, False

    def step(self, actions):
        assert set(actions) == set(self.agents)
        rewards = {agent: self.reward(agent, action) for agent, action in actions.items()}
        self.time += 1
        self.after_step()
        seen, infos = ({a: tell(a) for a in self.agents} for tell in (self.observe, self.info))
        terminated, truncated = ({a: self.ending(a)[k] for a in self.agents} for k in (0, 1))
        self.agents = [agent for agent in self.agents if not any(self.ending(agent))]
        return seen, rewards, terminated, truncated, infos

    def after_step(self):
        pass


class JoinAndLeave(Scripted):
    """`b` dies at step 2, `c` joins at step 3, and the rest are truncated at step 5."""

    possible_agents = ("a", "b", "c")

    def __init__(self, joiner="c"):
        self.joiner = joiner

    def after_step(self):
        self.agents += [self.joiner] * (self.time == 3)

    def ending(self, agent):
        return agent == "b" and self.time == 2, self.time == 5


class Masked(Scripted):
    def __init__(self, where, mask=(1, 0, 1)):
        self.where, self.mask = where, np.int8(mask)

    def observation_space(self, agent):
        both = spaces.Dict(observation=COUNTER, action_mask=spaces.MultiBinary(3))
        return both if self.where == "observation" else COUNTER

    def observe(self, agent):
        seen = super().observe(agent)
        return (
            {"observation": seen, "action_mask": self.mask} if self.where == "observation" else seen
        )

    def info(self, agent):
        return {"action_mask": self.mask} if self.where == "info" else {}


class Unequal(Scripted):
    def observation_space(self, agent):
        inner = spaces.Dict(
            z=spaces.Discrete(3, start=5), pair=spaces.Tuple([spaces.MultiDiscrete([2, 2])])
        )
        return spaces.Dict(size=spaces.Box(0, 9, (1 + (agent == "b"),), np.float64), inner=inner)

    def action_space(self, agent):
        return spaces.Discrete(3, start=-1) if agent == "a" else spaces.Discrete(5)

    def observe(self, agent):
        return {
            "size": np.full(1 + (agent == "b"), 7.0),
            "inner": {"z": 6, "pair": (np.array([1, 0]),)},
        }


class Colours(spaces.Space):
    pass


class OwnSpace(Scripted):
    def __init__(self, part):
        setattr(self, f"{part}_space", lambda agent: Colours())


class Noisy(Scripted):
    """Has chance and games of several lengths, and can be told to fail."""

    def __init__(self, fault=None):
        self.fault = fault

    def observe(self, agent):
        return self.rng.random(1, np.float32)

    def ending(self, agent):
        return self.time == 60 + 3 * self.secret, False

    def after_step(self):
        print("chatter")
        if self.time == 55 and self.fault == "raise":
            raise KeyError("lost the ball")
        if self.time == 55 and self.fault == "die":
            os._exit(7)


class Task(Scripted):
    """One agent must name a secret, in a way that needs one particular ability."""

    possible_agents = first_agents = ("solo",)

    def __init__(self, needs):
        self.needs, self.length = needs, 4 if needs == "memory" else 1

    def observation_space(self, agent):
        return (
            spaces.Box(0, 255, (32, 40, 3), np.uint8)
            if self.needs == "image"
            else spaces.Discrete(4)
        )

    def action_space(self, agent):
        kinds = {
            "continuous": spaces.Box(10, 20, (2,)),
            "multi_discrete": spaces.MultiDiscrete([3, 4], start=[0, 1]),
        }
        return kinds.get(self.needs, spaces.Discrete(3))

    def observe(self, agent):
        if self.needs != "image":
            return 3 if self.time else self.secret
        image, (y, x) = np.zeros((32, 40, 3), np.uint8), self.rng.integers(24, size=2)
        image[y : y + 8, x : x + 8, self.secret] = 255
        return image

    def reward(self, agent, action):
        assert self.action_space(agent).contains(action)
        if self.needs == "continuous":
            return 1 - np.abs(action - [12 + 3 * self.secret, 17 - self.secret]).mean() / 4
        wanted = [self.secret, 3 - self.secret] if self.needs == "multi_discrete" else self.secret
        return float(self.time == self.length - 1 and np.array_equal(action, wanted))


class Rally(AECEnv):
    """`a` earns 1 on each of `b`'s first three turns, and -1 on its fourth, which wins."""

    metadata: ClassVar = {"name": "rally"}
    possible_agents = ("a", "b")
    observation_space, action_space = Scripted.observation_space, Scripted.action_space

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.time = ["a", "b"], "a", 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys("ab", 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys("ab", False) for _ in range(2))
        self.infos = {"a": {}, "b": {}}

    def observe(self, agent):
        return np.float32([self.time])

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        self.time += 1
        self._cumulative_rewards[agent] = 0
        self.rewards = {"a": -1, "b": 1} if self.time == 8 else {"a": int(agent == "b"), "b": 0}
        self.terminations = dict.fromkeys("ab", self.time == 8)
        self.agent_selection = "ab"[self.time % 2]
        self._accumulate_rewards()


def round_trip(game, kind):
    import arena_pettingzoo

    return getattr(arena_pettingzoo, f"{kind}_env")(game)


class Given(Scripted):
    """Shows one observation and one mask in the given spaces, and keeps the actions it gets."""

    def __init__(self, sees=COUNTER, seen=(0,), acts=None, mask=None):
        self.sees, (self.seen,), self.mask = sees, seen, mask  # in a tuple, text stays text
        self.acts = spaces.Discrete(3) if acts is None else acts

    def observation_space(self, agent):
        return self.sees

    def action_space(self, agent):
        return self.acts

    def observe(self, agent):
        return self.seen

    def info(self, agent):
        return {"action_mask": self.mask}

    def reward(self, agent, action):
        assert self.acts.contains(action), action
        PLAYED.append(action)
        return 0


PLAYED = []  # by every `Given`


class Respawn(Scripted):
    """`b` dies at step 1, and is back at once or after `away` steps. Every action earns 1."""

    def __init__(self, away=0):
        self.away = away

    def reward(self, agent, action):
        return 1

    def ending(self, agent):
        return self.time == self.length or (agent, self.time) == ("b", 1), False

    def step(self, actions):
        seen, *rest = super().step(actions)
        if self.time == 1 + self.away:
            self.agents.append("b")
        return seen | {"b": self.observe("b")}, *rest


class RespawningRally(Rally):
    """`b` dies on `a`'s second turn and, unless it is `stuck`, comes back after its dead step."""

    def __init__(self, stuck=False):
        self.stuck = stuck

    def step(self, action):
        if self.time == 3 and action is None:
            self.terminations["b"], self._cumulative_rewards["b"] = self.stuck, 0
            return
        super().step(action)
        if self.time == 3:
            self.terminations["b"] = True


class Costly(Scripted):
    """`a` wins (+1, and -1 for the others), but pays 1 a step. Its last infos say what is given."""

    possible_agents = first_agents = ("a", "b", "c")

    def __init__(self, **said):
        self.said = said

    def reward(self, agent, action):
        won = self.time == self.length - 1
        return won - 1 if agent == "a" else -won

    def info(self, agent):
        own = {k: v[self.first_agents.index(agent)] for k, v in self.said.items() if "_" in k}
        said = self.said | {key.removeprefix("each_"): value for key, value in own.items()}
        return said if self.time == self.length else {}


class OldStyle(Scripted):
    def __init__(self, part):
        reset, step = self.reset, self.step
        old = {
            "result": ("reset", lambda seed: reset()[0]),
            "seed": ("reset", lambda: reset()),
            "step": ("step", lambda actions: step(actions)[:4]),
        }
        setattr(self, *old[part])


class Logged(Scripted):
    """Writes a line when it is opened, and another when it is closed."""

    def __init__(self):
        self.log = Path("log").resolve()  # it may be closed at exit, from another folder
        self.note("opened")

    def close(self):
        self.note("closed")

    def note(self, event):
        with self.log.open("a") as log:
            log.write(f"{event} {os.getpid()}\n")


class Film(Scripted):
    """Shows a picture whose left half is as red as ten times the step, until it is truncated."""

    def observation_space(self, agent):
        return spaces.Box(0, 255, (48, 64, 3), np.uint8)

    def observe(self, agent):
        picture = np.zeros((48, 64, 3), np.uint8)
        picture[:, :32, 0] = 10 * (self.time + 1)
        return picture

    def ending(self, agent):
        return False, self.time == self.length


class Secretive(Scripted):
    """Pays both agents alike, for a secret that only `state` shows."""

    length = 1

    def __init__(self, stack=0):
        self.stack = stack

    def state(self):
        return np.float32([self.secret, self.stack])

    def reward(self, agent, action):
        return float(1 + self.secret)
