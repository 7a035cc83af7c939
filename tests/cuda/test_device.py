"""The CUDA path against the CPU's. `make test-gpu` runs these on a GPU.

Without one they are skipped here, and test_simulator.py runs them in Numba's simulator.
"""

from contextlib import nullcontext
from threading import Thread

import numpy as np
import pytest

import arena
import arena_league
from arena import ArenaError, Decision, Policy, arrays, estimate_advantages, load_game
from arena.arrays import simulating
from arena.engine.devices import disagreement, missing_for_gpu
from arena.plugins.loading import build
from tests import toys
from tests.cuda import cases
from tests.cuda.pretence import PLACE, Graph, Pretence
from tests.support import GAMES, SHORT_GAMES, flags, tiered

pytestmark = pytest.mark.skipif(bool(missing_for_gpu()), reason=f"needs a GPU. {missing_for_gpu()}")


@pytest.fixture(autouse=True)
def _simulated_threads_take_turns(monkeypatch):
    """The simulator spins while its threads run, and they would wait for it to yield the GIL."""

    def start_and_finish(thread):
        Thread.start(thread)
        thread.join()

    if simulating():
        monkeypatch.setattr("numba.cuda.simulator.kernel.BlockThread.start", start_and_finish)


@pytest.fixture
def pretence():
    with Pretence() if simulating() else nullcontext() as mode:
        yield mode


@pytest.fixture
def gpu(pretence, monkeypatch):
    if pretence:
        monkeypatch.setattr(arrays.gpu(), "torch_device", PLACE)
    return arrays.gpu()


# The simulator runs rules as plain Python, so large games add little to what small ones show.
@pytest.mark.parametrize("name", tiered(GAMES, large={*GAMES} - {*SHORT_GAMES, "air_hockey"}))
def test_every_game_agrees_with_the_cpu(gpu, name):
    slots = 67 if name in ("kuhn", "tictactoe") else 3  # more than a block, where that is cheap
    size = (slots, 12) if simulating() else (257, 400)
    assert disagreement(load_game(name), gpu, *size) == ""


def test_wide_unsigned_observations_can_be_gathered(gpu):
    seen = np.array([[1, 2], [3, 2**32 - 1]], np.uint32)
    rows, there = gpu.put(np.array([1, 0])), gpu.put(seen)
    assert gpu.get(gpu.take(there, rows)).tolist() == seen[::-1].tolist()
    assert gpu.get(arrays.gather(there, rows, rows)).tolist() == [2**32 - 1, 1]


def test_the_check_notices_a_difference(gpu, monkeypatch):
    put = gpu.put
    monkeypatch.setattr(gpu, "put", lambda array: put(array % 2 if array.ndim == 2 else array))
    assert "differs after 1 steps" in disagreement(load_game("rps"), gpu, 5, 2)


class Counts(Policy):
    """Knows only NumPy, and plays its count of turns modulo its legal moves."""

    memory_size = 1

    def act(self, request):
        legal = request.mask.cumsum(axis=1)
        action = (legal > request.memory % legal[:, -1:]).argmax(axis=1)
        return Decision(action=action, memory=request.memory + 1)


def decisions(rollout, spec, device):
    """What the learner saw, chose and is to learn, by time and place."""
    row, (_, advantages, _) = device.get(rollout.row), estimate_advantages(rollout, 0.9, 0.8)
    rounded = (advantages * 1000 + 0.25).round()  # the one float that is worked out
    columns = spec.flatten(rollout.observation), rollout.mask, rollout.action, rounded
    timeline = rollout.played, rollout.rewards, rollout.ended, rollout.outcomes
    return [row >= 0, *(device.get(c)[row[row >= 0]] for c in columns), *map(device.get, timeline)]


@pytest.mark.parametrize(
    ("game", "player", "opponent", "slots"),
    [
        ("tictactoe", "random", "greedy", 67),
        ("kuhn", "mcts,simulations=5", Counts(), 7),
        (toys.relay(), "random", Counts(), 7),
        (toys.counting(), "random", "random", 7),
    ],
    ids=["turns", "search", "eliminated", "terms"],
)
def test_rollouts_are_the_cpus_bit_for_bit(gpu, game, player, opponent, slots):
    game, played = load_game(game), []
    for device in (cases.CPU, gpu):
        context = cases.make_context(
            game, cases.Fixed(arena.load_player(game, player), slots), opponent, device
        )
        rollouts = [decisions(context.collect(4 * slots), game.spec, device) for _ in range(2)]
        played.append((rollouts, context.results(), context.term_means()))
    np.testing.assert_equal(played[0][0], played[1][0])
    assert played[0][1:] == played[1][1:]
    assert played[0][1]


@pytest.mark.parametrize("case", cases.LEARNERS)
def test_learners_play_and_learn_as_on_the_cpu_and_never_wait_in_a_rollout(gpu, pretence, case):
    (ours, here), (theirs, there) = (cases.train(case, each, steps=24) for each in (cases.CPU, gpu))
    assert here.results() == there.results()
    first = cases.learner_of(case).weights()
    for name in first.keys() - {"term_weights"}:
        moves = [(each.weights()[name] - first[name]).ravel() for each in (ours, theirs)]
        # Rows are shuffled differently, so the steps agree only in their direction.
        assert moves[0] @ moves[1] >= 0.3 * np.linalg.norm(moves[0]) * np.linalg.norm(moves[1])
    if pretence:
        allowed = {"synchronise", "_open_decisions", "move_to"}  # the ends, and the first weights
        assert [w[-4:] for w in pretence.waits if "record" in w and not allowed & set(w)] == []
        assert any("synchronise" in wait for wait in pretence.waits)

    for device, source, context in ((gpu, ours, here), (cases.CPU, theirs, there)):
        heir = cases.learner_of(case)
        heir.restore(source.save())
        assert cases.train(case, device, heir, steps=24, unfinished=context.unfinished())[
            1
        ].results()


@pytest.mark.parametrize("opponents", [1, 8])
def test_an_opponent_adds_one_launch_to_a_step(gpu, monkeypatch, opponents):
    game, launches, launch = load_game("tictactoe"), [], arena.Kernel.__call__
    agent = build("agent", "ppo", cases.TINY | {"num_envs": 8}, arena.Agent)
    learner = agent.learner(game, 0)
    pool = {str(n): agent.player(learner.weights())(game) for n in range(opponents)}
    lineups = {("learner", name): 1.0 for name in pool}
    context = cases.LiveContext(
        game, "learner", learner, pool, lineups, steps=99, seed=0, device=gpu
    )
    context.collect(8)

    def noting(kernel, *arguments):
        launches.append(kernel.body.__name__)
        launch(kernel, *arguments)

    monkeypatch.setattr(arena.Kernel, "__call__", noting)
    context.collect(16)
    first, second = (at for at, name in enumerate(launches) if name == "step_slot")
    assert second - first == 9 + opponents


def captured(gpu, step):
    """Take a step, and return the graph that repeats it."""
    if simulating():
        return Graph(step)
    with gpu.xp.cuda.graph(graph := gpu.xp.cuda.CUDAGraph()):
        step()
    graph.replay()  # a capture runs nothing
    return graph


@pytest.mark.parametrize("case", ["recurrent", "team", "loqa"])
def test_a_step_can_be_captured_as_a_graph(gpu, case):
    game, states = cases.LEARNERS[case][0], []
    for as_graph in (False, True):
        scheduler = cases.make_context(game, cases.learner_of(case), "random", gpu)._scheduler
        scheduler.step()  # compiles, and moves the weights
        step = captured(gpu, scheduler.step).replay if as_graph else scheduler.step
        for _ in range(6 - as_graph):
            step()
        saved = scheduler.save()
        states.append([gpu.get(scheduler.env.observations), saved["returns"], saved["memory"]])
        states[-1].append(gpu.get(scheduler.last_traces()))
    np.testing.assert_equal(*states)
    assert states[0][-1].any()  # games have ended, and these are hashes of their actions


def test_truncated_games_are_valued(gpu):
    game, worth = toys.endless(), []
    for device in (cases.CPU, gpu):
        learner = build("agent", "ppo", cases.TINY, arena.Agent).learner(game, 0)
        worth.append(
            device.get(cases.make_context(game, learner, "random", device).collect(48).final_values)
        )
    assert np.flatnonzero(worth[0].any(axis=(1, 2))).tolist() == [3, 6]
    np.testing.assert_allclose(*worth, atol=1e-5)


def test_an_illegal_move_is_named_when_the_rollout_is_read(gpu):
    class Stubborn(Policy):
        def act(self, request):
            return Decision(action=np.full(len(request.seat), 2))

    game = load_game("kuhn")
    context = cases.make_context(
        game, cases.Fixed(arena.load_player(game, "random"), 4), Stubborn(), gpu
    )
    with pytest.raises(
        ArenaError, match=r"'rival' made an illegal move. Seat 1 played 2 at step 1"
    ):
        context.collect(16)


def test_mixed_devices_are_refused(gpu):
    with pytest.raises(ArenaError, match="one device"):
        arena.sample(
            np.zeros((2, 2), np.float32), gpu.put(np.ones((2, 2), bool)), np.zeros(2, "u8")
        )


SETTINGS = {f"agent.{key}": value for key, value in cases.TINY.items()} | {
    **{f"members.{name}.steps": 24 for name in ("main", "exploiter", "league")},
    "evaluation.games": 4,
    "evaluation.exploitability": False,
    "game": "rps,rounds=3",
}


def test_a_run_moves_between_devices_and_survives_a_lack_of_memory(gpu, cli, monkeypatch):
    first = cli(
        "league", "run", "rps", *flags(SETTINGS), "--rounds=1", "--out=run", "--device=cuda"
    )
    assert "Device: cuda (" in first.stderr
    assert cli.json("league", "standings", "run")["device"] == "cuda"
    assert cli.json("league", "resume", "run", "--rounds=2", "--device=cpu")["device"] == "cpu"

    def short_of_memory(shape, dtype, zeros=gpu.zeros):
        if shape == cases.TINY["num_envs"] and np.dtype(dtype).names:
            raise gpu.xp.OutOfMemoryError("CUDA out of memory")
        return zeros(shape, dtype)

    monkeypatch.setattr(gpu, "zeros", short_of_memory)
    advice = cli.error("league", "resume", "run", "--rounds=3", "--device=cuda")
    assert "ran out of memory" in advice
    assert "--set members.main.agent.num_envs=3" in advice
    assert arena_league.standings("run").rounds == 2
    assert (
        cli.json("league", "resume", "run", "--device=cuda", "--set=agent.slots=3")["rounds"] == 3
    )
    assert cli.json("match", "rps,rounds=3", "run", "random", "--games=4")["games"] == 4


def test_bench_and_auto(gpu, cli):
    report = cli.json("bench", "tictactoe", "--device=cuda", "--batch=70", "--seconds=0.05")
    assert (report["device"], report["batch"]) == ("cuda", 70)
    chosen = cli.json("bench", "tictactoe", "--seconds=0.05")["device"]
    assert chosen == ("cpu" if simulating() else "cuda")


@pytest.mark.skipif(simulating(), reason="needs a real GPU")
@pytest.mark.parametrize("scenario", ["connect4-ppo", "tictactoe"])
def test_a_league_learns(gpu, scenario):
    table = arena_league.run(scenario, minutes=0.5, device="cuda")
    assert arena.match(table.game, [table.folder, "random"]).players[0].score > 0.85


@pytest.mark.skipif(simulating(), reason="needs a real GPU")
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_a_rollout_never_waits_for_the_card(gpu):
    context = cases.make_context(
        "tictactoe", cases.learner_of("alphazero"), "mcts,simulations=4", gpu
    )
    context.collect(24)  # compiles
    try:
        gpu.xp.cuda.set_sync_debug_mode("error")
        assert context._scheduler.step()
    finally:
        gpu.xp.cuda.set_sync_debug_mode("default")
