"""Gives `random` and `numpy.random` each game's own stream, while a class's code runs.

Seeding Python's generator before every step would cost as much as all Arena's other work. So its
sources of bits are swapped for the stream that compiled games use. A class and its compiled game
then also draw the same numbers: `random.shuffle` is `arena.shuffle`, and `randrange` is `draw`.
"""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.random import mtrand

GAMMA, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
WORD = (1 << 64) - 1
SHARED: random.Random = random.shuffle.__self__  # type: ignore[attr-defined]
NUMPY_GENERATORS = np.random.Generator, np.random.RandomState
ABSENT = object()

_lock = threading.RLock()


def derive(key: int, number: int) -> int:
    """Return what `arena.child_keys` does, in a tenth of the time for one number."""
    bits = (key + GAMMA * (number + 1)) & WORD
    bits = (bits ^ bits >> 30) * MIX_1 & WORD
    bits = (bits ^ bits >> 27) * MIX_2 & WORD
    return bits ^ bits >> 31


class Chance:
    """The stream of whichever game is being stepped: a `key`, and a `count` of draws.

    Attributes:
        generator: Stands in for each NumPy `Generator` in a copy of a game.
        uses_numpy: Whether the class's code imports NumPy, whose generators must then be seeded.
    """

    def __init__(self, cls: type) -> None:
        self.key = self.count = 0
        self._bits, self._seeded = np.random.PCG64(0), 0
        self.generator = np.random.Generator(self._bits)
        namespaces = _namespaces_of(cls)
        values = [value for names in namespaces for value in names.values()]
        self.uses_numpy = any(map(_is_from_numpy, values))
        self._numpy_globals = [value for value in values if isinstance(value, NUMPY_GENERATORS)]

        sources = {"random": self.random, "getrandbits": self.getrandbits, "_randbelow": self.below}
        usual_seed = random.Random.seed

        def seed(generator: Any, a: Any = None, version: int = 2) -> None:
            """Let a generator that is made without a seed draw from the stream too."""
            usual_seed(generator, a, version)
            if a is None:
                vars(generator).update(sources)

        self._seed_method = seed
        # These are bound to the Mersenne Twister itself, or keep a number from call to call.
        stand_ins = {id(getattr(random, name)): sources[name] for name in ("random", "getrandbits")}
        stand_ins[id(random.gauss)] = random.normalvariate
        generators = [SHARED, *(value for value in values if isinstance(value, random.Random))]
        self._swaps = [(vars(each), *swap) for each in generators for swap in sources.items()]
        self._swaps += [(vars(np.random.bit_generator), "randbits", self.getrandbits)]
        self._swaps += [
            (names, name, stand_ins[id(value)])
            for names in (vars(random), *namespaces)
            for name, value in names.items()
            if id(value) in stand_ins
        ]

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Swap the generators in, and afterwards leave the program's own as they were."""
        with _lock, redirect_stdout(sys.stderr):  # stdout is for a command's results
            before = [(names, name, names.get(name, ABSENT)) for names, name, _ in self._swaps]
            seed_method, bits = random.Random.seed, mtrand.get_bit_generator()
            try:
                for names, name, value in self._swaps:
                    names[name] = value
                random.Random.seed = self._seed_method  # type: ignore[method-assign, assignment]
                if self.uses_numpy:
                    mtrand.set_bit_generator(self._bits)
                yield
            finally:
                if self.uses_numpy:
                    mtrand.set_bit_generator(bits)
                random.Random.seed = seed_method  # type: ignore[method-assign]
                for names, name, value in reversed(before):
                    if value is ABSENT:
                        names.pop(name, None)
                    else:
                        names[name] = value

    def resume(self, key: int, count: int = 0, step: int = 0) -> None:
        """Go on with a game's stream. NumPy's generators are seeded for each step."""
        self.key, self.count = key, count
        if not self.uses_numpy:
            return
        self._seeded = seed = derive(key ^ WORD, step)
        state = {"bit_generator": "PCG64", "state": {"state": seed, "inc": GAMMA}}
        np.random.set_state(state | {"has_uint32": 0, "uinteger": 0, "has_gauss": 0, "gauss": 0.0})
        for index, each in enumerate(self._numpy_globals):
            if isinstance(each, np.random.RandomState):
                each.seed(derive(seed, index) >> 32)
            else:
                each.bit_generator.state = type(each.bit_generator)(derive(seed, index)).state

    def drew(self) -> bool:
        """Return whether any number may have been drawn since the stream was at count 0."""
        if self.count or self._numpy_globals:
            return True
        return self.uses_numpy and self._bits.state["state"]["state"] != self._seeded

    def below(self, count: int) -> int:
        """Return what `arena.draw` would."""
        if count >> 32:
            return self.getrandbits(count.bit_length() + 64) % count
        self.count += 1
        return (derive(self.key, self.count - 1) >> 32) * count >> 32

    def random(self) -> float:
        """Return what `arena.uniform` would."""
        self.count += 1
        return ((derive(self.key, self.count - 1) >> 12) + 0.5) * 2.0**-52

    def getrandbits(self, count: int) -> int:
        """Return an integer of so many random bits."""
        bits = 0
        for _ in range(-(-count // 64)):
            bits, self.count = bits << 64 | derive(self.key, self.count), self.count + 1
        return bits >> -count % 64


def _namespaces_of(cls: type) -> list[dict[str, Any]]:
    """Return the globals of the class's methods, and of the modules beside it that they use."""
    methods = [each for kind in cls.__mro__ for each in vars(kind).values()]
    found = {
        id(each.__globals__): each.__globals__ for each in methods if hasattr(each, "__globals__")
    }
    folders = {Path(file).parent for names in found.values() if (file := names.get("__file__"))}
    waiting = list(found.values())
    while waiting:
        for value in list(waiting.pop().values()):
            home = sys.modules.get(str(getattr(value, "__module__", "")))
            module = value if isinstance(value, ModuleType) else home
            file = getattr(module, "__file__", None)
            if module and file and id(vars(module)) not in found and Path(file).parent in folders:
                waiting.append(found.setdefault(id(vars(module)), vars(module)))
    return list(found.values())


def _is_from_numpy(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.startswith(("numpy", "scipy"))
    owner = getattr(value, "__self__", value)
    return isinstance(owner, NUMPY_GENERATORS) or value is np.random.default_rng
