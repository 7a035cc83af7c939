"""An author's mistakes are named, with their line, before they can corrupt a result."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import arena
import arena.testing
from arena.engine import compat
from arena.engine.trial import play_trial
from tests.support import ARENA, SMALL, flags

pytestmark = pytest.mark.slow

# One game with a switch for each mistake, so that it is compiled only once.
SOURCE = """
import math, numpy as np, arena

@arena.rule
def reset(state, rng):
    state.left = 600

@arena.rule
def acts(state, seat):
    return state.moves % 2 == seat

@arena.rule
def legal(state, seat, mask):
    mask[0] = mask[1] = True

@arena.rule
def step(state, actions, rewards, rng):
    mover = state.moves % 2
    if state.fault == 1:
        state.log[state.moves] = 1  # late write
    while state.fault == 2 and state.moves == 300:  # endless loop
        state.left += arena.draw(rng, 1)
    if state.fault == 3:
        state.left -= actions[0]  # wrong seat
    if state.fault == 4 and actions[1 - mover] >= 0:  # only asks who acts
        state.left -= 1
    state.left -= 1 + actions[mover]
    state.moves += 1
    if state.left <= 0:
        outcome(state, rewards)
    return state.left <= 0

@arena.rule
def observe(state, seat, out):
    out[0] = math.sqrt(state.left - 5.0) if state.fault == 5 else 1
    if state.fault == 6:
        out[state.left * 10_000_000] = 1  # far outside

@arena.rule
def outcome(state, scores):
    scores[state.moves % 2], scores[1 - state.moves % 2] = -1, 1

def make(*, fault: int = 0):
    spec = arena.Spec(
        name="heap", seats=arena.rivals(2), observation=np.dtype((np.float32, (1,))),
        actions=arena.Discrete(2), step_limit=1000, chance=True,
    )
    fields = [("left", int), ("moves", int), ("fault", int), ("log", np.int8, (350,))]
    return arena.Game(
        spec=spec, state=np.dtype(fields), reset=reset, step=step, acts=acts, legal=legal,
        observe=observe, outcome=outcome, tunables={"fault": fault},
    )

@arena.hookimpl
def register_environments(register):
    register("heap", make)
"""
HEAP = "--plugin", "heap.py"


def line_of(comment):
    return f"heap.py:{1 + SOURCE[: SOURCE.index(comment)].count(chr(10))})"


@pytest.fixture(autouse=True)
def _heap(monkeypatch):
    monkeypatch.delenv("ARENA_TRIAL")
    monkeypatch.setattr("arena.engine.trial.STEP_SECONDS", 0.3)
    Path("heap.py").write_text(SOURCE)


@pytest.mark.parametrize(
    ("fault", "parts"),
    [
        (1, ["index 350 is out of bounds", line_of("# late write")]),
        (2, ["loop for ever", "heap.py:2"]),
        (3, ["a seat that does not act", line_of("# wrong seat")]),
        (5, ["an observation that is NaN", "`observe`"]),
        (6, ["out of bounds", line_of("# far outside")]),
    ],
)
def test_first_use_names_the_mistake(cli, fault, parts):
    message = cli.error(*HEAP, "match", f"heap,fault={fault}", "random", "random")
    assert [part for part in parts if part not in message] == []


def test_a_league_is_refused_before_it_makes_a_folder(cli):
    assert line_of("# late write") in cli.error(*HEAP, "league", "run", "heap,fault=1", "--out=run")
    assert not Path("run").exists()


def test_plugin_check_plays_to_the_end():
    game = arena.import_file(Path("heap.py")).make
    played = play_trial(game(), 8, seconds=60)
    assert (played.unfinished, played.cut.any()) == (0, False)
    np.testing.assert_array_equal(played.returns, played.scores)
    with pytest.raises(AssertionError, match=r"heap, bounds: .*index 350"):
        arena.testing.assert_conforms(game(fault=1))


def test_sound_rules_are_tried_once(cli, monkeypatch):
    monkeypatch.setattr("arena.engine.trial.FIRST_USE_GAMES", 4)
    Path("heap.py").write_text(SOURCE.replace("1000", str(1000 + time.time_ns() % 10**9)))
    match = *HEAP, "match", "heap,fault=4", "random", "random", "--games=2"
    assert ["Trying the rules" in cli(*match).stderr for _ in range(2)] == [True, False]


def test_a_nan_that_no_trial_met_is_still_blamed_on_the_game(cli, monkeypatch):
    monkeypatch.setenv("ARENA_TRIAL", "0")
    small = {key: value for key, value in SMALL.items() if "exploiter" not in key}
    message = cli.error(*HEAP, "league", "run", "heap,fault=5", "--rounds=1", *flags(small))
    assert "the game 'heap' gave an observation that is NaN" in message
    assert "learning_rate" not in message


def test_a_rule_that_never_returns_yields_to_ctrl_c():
    with subprocess.Popen(
        [*ARENA, *HEAP, "match", "heap,fault=2", "random", "random", "--games=2"],
        env=os.environ | {"ARENA_TRIAL": "0"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not _is_spinning(process):
                time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert "Stopped inside a compiled kernel" in process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == 130


def _is_spinning(process):
    """Return whether the process has used a second of CPU without a new page of memory."""

    def counters():
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[7]), int(fields[11])

    assert process.poll() is None
    faults, ticks = counters()
    while (now := counters())[0] == faults and now[1] < ticks + 100:
        time.sleep(0.1)
    return now[0] == faults


def test_a_long_loop_that_ends_is_no_mistake():
    def count_down(turns):
        while turns > 0:
            turns -= 1
        return turns

    checked = compat.jit_checked(count_down)
    call = compat.jit_loop(lambda turns: checked(turns), _NoStore(), parallel=False)
    assert call(compat.MAX_TURNS - 1) == 0
    with pytest.raises(TimeoutError):
        call(2 * compat.MAX_TURNS)


class _NoStore:
    def read(self, key):
        return None

    def write(self, key, payload):
        pass
