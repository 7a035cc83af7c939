"""Every built-in passes, and a deliberately broken plugin fails each check."""

import random
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import arena
from arena import Decision, Symmetry, load_game, rule
from arena.checks import games
from arena.checks.players import check_agent, check_matchmaker, check_opponent
from arena.engine.kernel import interpreting_rules
from arena.engine.linker import Linked
from arena.engine.trial import TrialGames
from arena.plugins.loading import starts_program
from arena.plugins.registry import registry
from arena.testing import assert_conforms, assert_playthrough
from arena_agents.ppo.agent import PPO
from arena_games.kuhn import rules as kuhn_rules
from arena_games.tictactoe import rules as board_rules
from tests import toys
from tests.support import CHECKED_GAMES, GAMES, LARGE_GAMES, ROOT

BOARD, KUHN, RPS = map(load_game, ("tictactoe", "kuhn", "rps"))
OTHERS = [
    name
    for kind in ("opponent", "agent", "matchmaker", "teacher")
    for name in registry().entries[kind]
]
# Those that start a program have tests of their own.
OTHERS = [name for name in dict.fromkeys(OTHERS) if not starts_program(name)]


def tier(name):
    if name in GAMES and name not in CHECKED_GAMES:
        return pytest.mark.exhaustive
    return () if name in ("random", "pfsp") else pytest.mark.slow


@pytest.mark.parametrize("name", [pytest.param(n, marks=tier(n)) for n in (*GAMES, *OTHERS)])
def test_every_built_in_passes(cli, name):
    report = cli.json("plugin", "check", name)
    assert report["passed"]
    assert sum(check["status"] == "passed" for check in report["checks"]) >= (
        9 if name in GAMES else 1
    )
    if name in GAMES and sys.platform == "linux":
        assert [c["status"] for c in report["checks"] if c["check"] == "CUDA"] == ["passed"]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n in LARGE_GAMES)) for n in GAMES]
)
def test_every_game_plays_as_its_playthrough_says(name):
    assert_playthrough(name, ROOT / "tests" / "playthroughs" / f"{name}.txt")


@pytest.mark.parametrize(
    "kind",
    [pytest.param("game", marks=pytest.mark.slow), "agent", "opponent", "matchmaker", "teacher"],
)
def test_a_new_plugin_is_short_and_passes_before_it_is_installed(cli, kind, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # the check adds the plugin's folder
    cli("plugin", "new", f"My-{kind}", "--kind", kind, "--out", "source")
    assert "No check failed" in cli("plugin", "check", "source").stdout
    assert all(len(file.read_text().splitlines()) < 100 for file in Path("source").rglob("*.py"))


def test_the_helpers_can_fail():
    with pytest.raises(AssertionError, match="was missing"):
        assert_playthrough("rps", "rps.txt")
    with pytest.raises(AssertionError, match="no longer matches"):
        assert_playthrough("rps,rounds=2", "rps.txt")
    with pytest.raises(AssertionError, match=r"tictactoe, bounds: .*IndexError.*checks.py:\d+"):
        assert_conforms(replace(BOARD, observe=past_the_end))


@rule
def past_the_end(state, seat, out):
    out[2, 0, 0] = 1


@rule
def no_legal_action_late(state, seat, mask):
    if state.moves < 4:
        board_rules.legal(state, seat, mask)


@rule
def builds_a_set(state, seat, mask):
    for cell in {cell for cell in range(9) if not (state.marks[0] | state.marks[1]) >> cell & 1}:
        mask[cell] = True


@rule
def overflowing(state, seat, out):
    out[0, 0, 0] = (3 ** (50 + int(state.moves))) % 7


@rule
def unseeded_reset(state, rng):
    state.marks[0] = 1 << np.random.randint(9)
    state.moves = 1


@rule
def reads_scratch(state, seat, out):
    out[0, 0, 0] = state.spare


@rule
def changes_the_state(state, seat, out):
    state.marks[0] += 512


@rule
def never_over(state, actions, rewards, rng):
    return False


@rule
def leaking(state, seat, out):
    kuhn_rules.observe(state, seat, out)
    out[0] = state.cards[1 - seat]


@rule
def resamples_nothing(state, seat, rng):
    pass


@rule
def not_zero_sum(state, scores):
    scores[0] = 1


@rule
def host_only(state, scores):
    scores[0] = 0 * np.random.random()


@rule
def slow_observe(state, seat, out):
    for step in range(100_000):
        out[0, 0, step % 3] = np.sin(out[0, 0, 0] + step) > 0


class StaticView(arena.View):
    size = (1, 1)

    def draw(self, canvas, scene):
        canvas.circle((0.5, 0.5), 0.3, arena.Palette.TEXT)

    def text(self, scene):
        return str(scene.state.moves)


def claiming(game, **traits):
    return replace(game, spec=replace(game.spec, **traits))


SWAP = np.array([1, 0, *range(2, 9)])


@pytest.mark.parametrize(
    ("check", "game", "message"),
    [
        ("masks", replace(BOARD, legal=no_legal_action_late), "no legal action"),
        ("compiles", replace(BOARD, legal=builds_a_set), "builds a set"),
        ("agreement", replace(BOARD, observe=overflowing), "`observations` differs"),
        ("determinism", replace(BOARD, reset=unseeded_reset), "own chance"),
        (
            "determinism",
            replace(BOARD, observe=reads_scratch, scratch=np.dtype([("spare", "u1")])),
            "scratch",
        ),
        ("determinism", replace(BOARD, observe=changes_the_state), "changes the state"),
        ("termination", replace(BOARD, step=never_over), "step_limit"),
        ("traits", replace(BOARD, outcome=not_zero_sum), "zero_sum=False"),
        ("traits", claiming(KUHN, score_range=(-1, 1)), "score_range"),
        ("traits", claiming(KUHN, chance=False), "chance=True"),
        ("traits", claiming(KUHN, hidden_information=False), "hidden_information=True"),
        ("traits", claiming(RPS, simultaneous=False), "simultaneous=True"),
        ("traits", claiming(RPS, perfect_recall=True), "perfect_recall=False"),
        (
            "symmetries",
            claiming(BOARD, symmetries=(Symmetry(np.r_[SWAP, SWAP + 9], SWAP),)),
            "not hold",
        ),
        ("leaks", replace(KUHN, observe=leaking), "gives a secret away"),
        ("leaks", replace(KUHN, resample=resamples_nothing), "never changes anything"),
        ("view", replace(BOARD, view=StaticView), "picture never changes"),
        pytest.param(
            "cuda", replace(BOARD, outcome=host_only), "cannot be compiled", marks=pytest.mark.slow
        ),
        pytest.param("speed", replace(BOARD, observe=slow_observe), "only", marks=pytest.mark.slow),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:.*takes chance from")
def test_a_broken_game_is_caught(check, game, message, monkeypatch):
    checks = games._GameChecks(game)
    if check == "masks":
        assert games.run_check("game", "bounds", checks.bounds).status == "skipped"
    # These checks do not depend on how rules run, and each variant takes seconds to compile.
    interpret = check in ("determinism", "traits", "leaks")
    if interpret:
        monkeypatch.setattr(games, "GAMES", 32)
    with interpreting_rules() if interpret else nullcontext():
        run = partial(games._check_leaks, game) if check == "leaks" else getattr(checks, check)
        finding = games.run_check("game", check, run)
    assert finding.status == ("warning" if check == "speed" else "failed")
    assert message in finding.detail


def trial_of(returns, scores, cut=0):
    """Forty games of two seats, in which each seat wins every other one. The first are cut."""
    first_wins = np.resize([[1], [-1]], (40, 1))
    returns = np.where(first_wins > 0, returns[0], returns[1]).astype(float)
    scores = first_wins * np.array(scores, float)
    return TrialGames(returns, scores, returns != 0, cut=np.arange(40) < cut, unfinished=0)


@pytest.mark.parametrize(
    ("returns", "scores", "status", "message"),
    [
        ([(1, -1), (-1, 1)], (1, -1), "passed", ""),
        ([(1, 0), (0, 1)], (1, -1), "passed", ""),
        ([(-3, -5), (-5, -3)], (1, -1), "passed", ""),
        ([(0, 0), (0, 0)], (1, -1), "failed", "No reward is ever paid"),
        ([(0, 0), (0, 0)], (0, 0), "warning", "never earned"),
        ([(1, 0), (-1, 0)], (1, -1), "failed", "Seat 1 wins and loses, but is never paid"),
        ([(1000, -1000), (-1000, 1000)], (1, -1), "failed", "add up to 1,000"),
        ([(-1, 1), (1, -1)], (1, -1), "failed", "contrary to `outcome`"),
        ([(1, 1), (-1, -1)], (1, -1), "failed", "the higher seat 1 scores, the less"),
    ],
)
def test_rewards_are_checked_against_the_scores(returns, scores, status, message):
    checks = games._GameChecks(BOARD)
    checks._trial = trial_of(returns, scores)
    finding = games.run_check("game", "rewards", checks.rewards)
    assert (finding.status, message in finding.detail) == (status, True)


@pytest.mark.parametrize(("cut", "status"), [(2, "passed"), (20, "warning"), (40, "failed")])
def test_many_cut_games_get_a_warning(cut, status):
    checks = games._GameChecks(BOARD)
    checks._trial = trial_of([(1, -1), (-1, 1)], (1, -1), cut)
    assert games.run_check("game", "termination", checks.termination).status == status


def test_a_quick_check_names_what_it_left_out(cli):
    report = cli.json("plugin", "check", "tictactoe", "--quick")["checks"]
    status = {each["check"]: each["status"] for each in report}
    assert [status[name] for name in ("bounds", "rewards", "traits")] == ["passed"] * 3
    assert [each["check"] for each in report if "--quick" in each["detail"]] == [*games.SLOW_CHECKS]


def test_chance_from_elsewhere_is_warned_of_or_refused():
    with pytest.warns(UserWarning, match=r"`seeded_elsewhere` takes chance from `np.random.rand`"):
        Linked(seeded_elsewhere)
    with pytest.raises(arena.ArenaError, match=r"(?s)`random.random`.*arena.draw"):
        Linked(lambda state, rng: random.random())


@rule
def seeded_elsewhere(state, rng):
    state.moves = np.random.rand() < 0.5


class StatefulBot(arena.Policy):
    def __init__(self, game):
        self.calls = 0

    def act(self, request):
        self.calls += 1
        return Decision(
            action=np.roll(np.arange(4), self.calls)[
                request.mask[:, np.roll(np.arange(4), self.calls)].argmax(1)
            ]
        )


class LosesItsOptimiser(PPO):
    def learner(self, game, seed):
        learner = super().learner(game, seed)
        learner._optimiser.restore = lambda saved: None
        return learner


class NoFallbackMatchmaker(arena.Matchmaker):
    def lineups(self, view):
        return view.against({member: 1 - view.score(member) for member in view.targets})


def failed(findings):
    return [finding.check for finding in findings if finding.status == "failed"]


@pytest.mark.slow
def test_broken_players_are_caught():
    diagnostic = [arena.checks.diagnostics.copy_the_sign(4)]
    assert failed(check_opponent("bot", toys.Always, diagnostic)) == ["legal actions"]
    assert failed(check_opponent("bot", StatefulBot, diagnostic)) == [
        "memory cleared between games"
    ]
    assert failed(check_opponent("bot", lambda game: 1 / 0, diagnostic)) == ["loads"]
    assert failed(check_agent("agent", LosesItsOptimiser)) == ["save and restore"]
    assert failed(check_agent("agent", lambda: PPO(learning_rate=0, width=16))) == [
        "learns from an instant reward",
        "learns from a delayed reward",
    ]
    assert failed(check_matchmaker("matchmaker", NoFallbackMatchmaker)) == ["lineups"]


RULES = """
import numpy as np, arena
from tests import toys

@arena.rule
def step(state, actions, rewards, rng):
    {line}
    return True

@arena.hookimpl
def register_environments(register):
    register("mine", lambda: toys.toy(step))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rewards[0] = len({1: state.moves})", "builds a set or a dict"),
        ("rewards[0] = (rewards + rewards)[0]", "needs a new array"),
        ("rewards[0] = state.movs", "no field 'movs'"),
        ("state.movs = 1", "'movs'"),
        ("rewards[state.moves / 2] = 1", "an index is a float"),
        ("rewards[0] = (state.moves / 2) >> 1", "a bit operation is given a float"),
        ("rewards[0] = missing", "'missing' is not defined"),
        ("import math", "cannot be compiled"),
    ],
)
def test_a_rule_that_cannot_be_compiled_gets_a_short_message(cli, line, cause):
    Path("mine.py").write_text(RULES.format(line=line))
    message = cli.error("--plugin", "mine.py", "match", "mine", "random", "random")
    assert "mine.py:7: " in message
    assert cause in message
    assert len(message.splitlines()) <= 3


def test_interpret_lets_a_debugger_stop_inside_a_rule(cli, monkeypatch):
    stops = []
    monkeypatch.setattr("sys.breakpointhook", lambda: stops.append(1))
    Path("mine.py").write_text(RULES.format(line="breakpoint()"))
    cli("--plugin", "mine.py", "match", "mine", "random", "random", "--games", 3, "--interpret")
    assert len(stops) == 3


def test_the_doctor_names_broken_plugins_and_pygame_over_pygame_ce(cli, monkeypatch):
    healthy = cli.json("doctor")
    assert (healthy["problems"], healthy["cache"]["writable"]) == ([], True)
    for name, files in {
        "pygame": {},
        "future": {"entry_points.txt": "[arena]\nfuture = future_plugin"},
        "quitter": {"entry_points.txt": "[arena]\nquitter = quitting_plugin"},
    }.items():
        Path(f"{name}-1.dist-info").mkdir()
        for file, text in (files | {"METADATA": f"Name: {name}\nVersion: 1"}).items():
            Path(f"{name}-1.dist-info", file).write_text(text)
    Path("future_plugin.py").write_text("ARENA_API = 2")
    Path("quitting_plugin.py").write_text("raise SystemExit('no licence')")
    monkeypatch.syspath_prepend(Path.cwd())
    report = cli("doctor").stdout
    assert "pip uninstall -y pygame pygame-ce" in report
    assert "'future' failed to load: it needs plugin API 2" in report
    assert "'quitter' failed to load: SystemExit: no licence" in report
    assert cli.json("match", "kuhn", "random", "random", "--games", 2)["games"] == 2
