"""A run says how it went, and keeps to its minutes however slow its game is."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import arena
import arena_league
from arena.play.training import LiveContext
from arena.plugins.registry import registry
from arena.progress import report_progress, watching_progress
from arena_league.worker import Worker
from tests import toys
from tests.league.runs import RUN
from tests.support import SMALL, TOYS, flags

DUNCE = {"method": "self_play", "agent.name": "dunce", "members.main.steps": 256, "threads": 1}


def messages(table):
    table = table if isinstance(table, dict) else table.to_json()
    return {warning["kind"]: warning["message"] for warning in table["warnings"]}


def offer(game):
    class Plugin:
        @arena.hookimpl
        def register_environments(register):  # noqa: N805
            register("mine", lambda: game)

    registry().add("mine", lambda: Plugin)
    registry().add_file(TOYS)


def test_a_best_that_plays_at_random_is_called_weak(cli):
    shown = cli("--plugin", TOYS, "league", "run", "rps,rounds=5", *flags(DUNCE), "--rounds=2")
    assert "Warning: The best is no better than `random`" in shown.stdout.splitlines()[-1]


@pytest.mark.slow
def test_a_run_that_learns_has_no_warning():
    settings = {"method": "self_play", "threads": 1, "agent.width": 32, "evaluation.games": 256}
    table = arena_league.run("connect4-ppo", rounds=2, settings=settings)
    assert messages(table).keys() <= {"sweep"}


def test_the_table_of_round_0_says_that_nothing_was_trained():
    tables = []
    arena_league.run("tictactoe", rounds=1, settings=SMALL, on_round=tables.append)
    assert ["untrained" in messages(table) for table in tables] == [True, False]


def test_cut_games_and_missing_rewards_are_named():
    board = arena.load_game("tictactoe")
    offer(replace(board, spec=replace(board.spec, step_limit=4)))  # too soon for any line
    found = messages(arena_league.run("mine", rounds=1, settings=DUNCE))
    assert "100% of the last round's games were cut at the step limit of 4" in found["cut"]
    assert "Every reward in training was 0" in found["no_reward"]


def test_the_rewards_are_not_blamed_if_no_training_game_has_ended():
    registry().add_file(TOYS)
    one_move = DUNCE | {"members.main.steps": 16}
    found = messages(arena_league.run("connect4", rounds=1, settings=one_move))
    assert found["no_reward"].startswith("No training game ended")


def test_a_learner_that_was_just_reset_has_still_been_rewarded():
    registry().add_file(TOYS)
    rules = {"members.main.snapshot.max_rounds": 1, "members.main.reset.chance": 1}
    table = arena_league.run("rps,rounds=5", rounds=1, settings=DUNCE | rules)
    assert "no_reward" not in messages(table)


def test_a_weak_best_is_found_by_return_in_a_game_of_one_team():
    offer(toys.endless())
    found = messages(arena_league.run("mine", rounds=1, settings=DUNCE))
    assert "it leads by +0 in return" in found["weak"]
    assert "no_reward" not in found


def test_a_schedule_that_ran_out_is_named_and_can_be_lengthened(cli):
    rate = "--set=agent.learning_rate=[1e-3, 0]", "--set=schedule_rounds=1"
    assert "schedule" not in messages(cli.json(*RUN, *rate, "--rounds=1", "--out=run"))
    found = messages(cli.json("league", "resume", "run", "--rounds=2"))
    assert "after round 1, and since then the learning rate of main" in found["schedule"]
    longer = cli.json("league", "resume", "run", "--rounds=3", "--set=schedule_rounds=9")
    assert "schedule" not in messages(longer)


def test_a_run_that_will_end_early_in_its_schedules_says_so_as_it_starts(cli):
    notice = "pass --set schedule_rounds=1."
    assert notice in cli(*RUN, "--rounds=1").stderr
    assert notice not in cli(*RUN, "--rounds=1", "--set=schedule_rounds=1").stderr


SLOW_GAME = '''
import numpy as np, pettingzoo
from gymnasium import spaces

class Slow(pettingzoo.ParallelEnv):
    """Each step adds 20 ms to a clock that the test gives the league."""
    possible_agents, metadata = ["a", "b"], {}
    def observation_space(self, agent): return spaces.Box(0, 1, (1,))
    def action_space(self, agent): return spaces.Discrete(2)
    def seen(self): return {agent: np.ones(1, np.float32) for agent in self.possible_agents}
    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return self.seen(), {"a": {}, "b": {}}
    def step(self, actions):
        from arena.engine import cpu
        cpu.time.seconds += 0.02
        self.steps += 1
        done = dict.fromkeys(self.agents, self.steps == LENGTH)
        self.agents = [] if self.steps == LENGTH else self.agents
        lead = float(actions["a"] - actions["b"])
        never, infos = dict.fromkeys(done, False), {"a": {}, "b": {}}
        return self.seen(), {"a": lead, "b": -lead}, done, never, infos
'''


class GameClock:
    seconds = 0.0

    def perf_counter(self):
        return self.seconds


@pytest.mark.slow
@pytest.mark.parametrize(("length", "rated"), [(10, True), (100, True), (5000, False)])
def test_a_slow_game_trains_within_its_minutes(cli, monkeypatch, length, rated):
    """Only the game's steps move the clock, so the machine's speed decides nothing."""
    Path("slow.py").write_text(f"LENGTH = {length}" + SLOW_GAME)
    monkeypatch.setattr("arena.engine.cpu.time", clock := GameClock())
    monkeypatch.setattr("arena.engine.compat.seconds_compiling", lambda: 0.0)
    settings = {"agent.width": 8, "agent.epochs": 1}
    game = f"pettingzoo:slow.py:Slow,workers=0,max_return={length}"
    table = arena_league.run(game, minutes=3, settings=settings)
    assert 0.85 * 180 < table.seconds < 1.1 * 180
    assert table.steps * 0.02 > 0.55 * 180
    assert table.rounds >= 5
    assert clock.seconds - table.seconds < 4.5  # one probe of 200 steps, as the game is loaded
    (best,) = (member for member in table.members if member.name == table.best[0]["name"])
    assert best.round > 0
    assert (best.elo is not None) == rated
    assert rated or "The best is unrated" in messages(table)["weak"]
    json.dumps(table.to_json(), allow_nan=False)
    if not rated:
        shown = cli("league", "standings", table.folder).stdout
        assert (shown.count(" unrated  "), shown.count("0.00")) == (len(table.members), 0)


@pytest.mark.slow
def test_a_slow_first_evaluation_does_not_starve_the_later_ones(monkeypatch):
    Path("slow.py").write_text("LENGTH = 10" + SLOW_GAME)
    monkeypatch.setattr("arena.engine.cpu.time", clock := GameClock())
    monkeypatch.setattr("arena.engine.compat.seconds_compiling", lambda: 0.0)
    play, loading = Worker.play, [3.0]

    def play_after_loading(*arguments):
        results = play(*arguments)
        clock.seconds += loading.pop() if loading else 0
        return results

    monkeypatch.setattr(Worker, "play", play_after_loading)
    tables, settings = [], {"agent.width": 8, "agent.epochs": 1, "method": "self_play"}
    game = "pettingzoo:slow.py:Slow,workers=0,max_return=10"
    arena_league.run(game, minutes=1, settings=settings, on_round=tables.append)
    assert all(member.games for member in tables[2].members)


def test_a_job_with_no_time_left_still_plays_one_step():
    game = arena.load_game("tictactoe")
    learner = toys.Dunce().learner(game, 0)
    context = LiveContext(game, "a", learner, {}, {("a", "a"): 1}, steps=999, seed=0, seconds=0)
    assert context.has_budget()
    rollout = context.collect(10 * learner.slots)
    assert (len(rollout.row), context.steps_taken, context.has_budget()) == (2, 16, False)
    assert np.array_equal(np.sort(rollout.row[rollout.row >= 0]), np.arange(16))


def test_progress_is_shown_while_a_round_goes_on():
    shown = []
    with watching_progress(shown.append, every=0.001):
        report_progress("round 3")
        report_progress("training main, 64 steps", detail=True)
        while not any("64" in line for line in shown):
            pass
    assert shown[-1].startswith("round 3; training main, 64 steps (")
