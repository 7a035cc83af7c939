"""Budgets of steps, tidy rows, sweeps, and comparisons of several groups."""

import csv
import json
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

import arena
import arena_league
from arena.play.results import Result
from arena_league.assessment.scoring import cross_play
from arena_league.rating.results import EvaluationResults
from arena_league.sweeps.grid import folder_name, parse_axis
from arena_league.sweeps.runs import RunTask
from tests.league.runs import contents, run
from tests.plugins.pettingzoo.test_importing import ZOO
from tests.support import ROOT, flags

TINY = {"agent.num_envs": 32, "agent.rollout": 256, "agent.minibatch": 256, "agent.width": 16}
TINY |= {"method": "self_play", "threads": 1, "evaluation.games": 4, "evaluation.replays": 0}
SWEEP = ["sweep", "kuhn", *flags(TINY), "--steps=1024", "--out=sweep"]


def values(folder, metric):
    return [row["value"] for row in arena_league.history(folder).rows if row["metric"] == metric]


def test_a_budget_of_steps_is_met_and_its_schedules_run_out_with_it(cli):
    table = cli.json("league", "run", "kuhn", *flags(TINY), "--steps=4.4e3", "--out=run")
    assert (table["steps"], table["rounds"]) == (4416, 6)  # the next multiple of `num_envs`
    assert table["budget"] == {"minutes": None, "rounds": None, "steps": 4400}
    rates = values("run", "learning_rate")
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] < 2e-4 < 1.8e-3 < rates[0]
    assert "used its budget" in cli("league", "resume", "run").stderr
    assert cli.json("league", "resume", "run", "--steps=4480")["steps"] == 4480


def test_a_budget_of_steps_is_reproducible_across_a_stop():
    def stop(table):
        if table.rounds == 1:
            raise KeyboardInterrupt

    arena_league.run("kuhn", out="whole", steps=700, settings=TINY)
    with pytest.raises(KeyboardInterrupt):
        arena_league.run("kuhn", out="parts", steps=700, settings=TINY, on_round=stop)
    arena_league.resume("parts")
    assert contents("parts") == contents("whole")


def test_history_and_payoffs_agree_with_the_standings(cli):
    table = run("run", 2)
    rows = cli.json("league", "history", "run", "--csv=history.csv")["rows"]
    assert list(rows[0]) == ["round", "steps", "seconds", "learner", "metric", "value"]
    last = {r["metric"]: r for r in rows if (r["round"], r["learner"]) == (2, "main")}
    assert last.keys() >= {"learning_rate", "kl", "explained_variance", "training_score"}
    assert last["kl"]["steps"] == table.steps
    assert last["elo"]["value"] == next(
        m.elo for m in table.members if m.round == 2 and m.kind == "main"
    )
    saved = list(csv.DictReader(Path("history.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["value"]) for row in saved] == [row["value"] for row in rows]
    assert "explained_variance" in cli("league", "history", "run").stdout

    payoffs = cli.json("league", "payoffs", "run")["rows"]
    cells = {(r["player"], r["opponent"], r["seat"]): r for r in payoffs}
    for (player, opponent, seat), row in cells.items():
        other = cells[opponent, player, 1 - seat]
        assert (row["wins"], row["draws"]) == (other["losses"], other["draws"])
        assert row["mean_return"] == pytest.approx(2 * row["score"] - 1)
    own = [row for row in payoffs if row["player"] == "random"]
    mean = statistics.fmean([r["mean_return"] for r in own], [r["games"] for r in own])
    assert mean == pytest.approx(next(m.mean_return for m in table.members if m.name == "random"))


def test_a_run_of_format_1_has_a_history_and_payoffs():
    shutil.copytree(ROOT / "tests/stored/format1/run", "run")
    assert values("run", "entropy")
    assert sum(row["games"] for row in arena_league.payoffs("run").rows) > 0


@pytest.mark.slow
def test_the_tensorboard_flag_logs_only_its_own_run(cli):
    cli("league", "run", "kuhn", *flags(TINY), "--steps=256", "--out=logged", "--tensorboard")
    cli("league", "run", "kuhn", *flags(TINY), "--steps=256", "--out=plain")
    assert b"explained_variance/main" in next(Path("logged/tensorboard").iterdir()).read_bytes()
    assert not Path("plain/tensorboard").exists()


def test_a_returns_interval_counts_the_spread_within_games_of_one_score():
    returns, results = np.random.default_rng(0).normal(5, 2, 30), EvaluationResults()
    for part in np.split(returns, 2):
        sums = {"returns": (part.sum(),) * 2, "squares": ((part**2).sum(),) * 2}
        results.add([Result(lineup=("a", "a"), scores=(0, 0), games=15, **sums)])
    expected = scipy.stats.ttest_1samp(returns, 0).confidence_interval()
    assert results.mean_returns()["a"].interval() == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("k=ppo, dqn", ["ppo", "dqn"]),
        ("k=1e-3,2", [0.001, 2]),
        ("k=[1e-3,0],0.5", [[0.001, 0], 0.5]),
        ('k="go,size=5",hex', ["go,size=5", "hex"]),
        ("k=a.py:Net,mlp", ["a.py:Net", "mlp"]),
        ("k=1e-4..1e-2", ["1e-4..1e-2"]),
    ],
)
def test_a_grids_values_are_read_as_set_reads_them(text, expected):
    assert parse_axis(text) == ("k", expected)


def test_no_value_leads_out_of_the_sweeps_folder_or_into_another_settings():
    names = [folder_name({"k": v}) for v in ("../x", "a/b", "a:b", "A", "a", "..", "x" * 300)]
    assert len({name.lower() for name in names}) == 7
    assert all(Path(name).name == name and len(name) < 90 for name in names)


@pytest.mark.slow
def test_a_sweep_scores_resumes_grows_and_is_compared(cli, monkeypatch):
    grid = "--grid=agent.learning_rate=0.0,0.02", "--exploitability", "--seeds=2"
    found = cli.json(*SWEEP, *grid)
    learning, frozen = found["settings"]
    assert (learning["name"], found["scale"]) == ("learning_rate=0.02", "exploitability")
    assert frozen["score"] == pytest.approx(-11 / 24, abs=0.005)  # nearly uniform play
    for each in learning["runs"]:
        assert each["score"] == -arena_league.exploit("kuhn", each["folder"]).exploitability
    assert learning["low"] < learning["score"] < learning["high"]
    assert learning["curve"][0]["score"] == pytest.approx(frozen["score"])
    assert learning["curve"][-1] == {"steps": 1024} | {
        k: learning[k] for k in ("score", "low", "high")
    }
    assert Path("sweep/curves.png").read_bytes()[:4] == b"\x89PNG"

    # One run is cut short and one loses its scores. Workers then also train a third setting.
    first, second = (Path(each["folder"]) for each in learning["runs"])
    whole = contents(first)
    shutil.rmtree(first)
    with monkeypatch.context() as patch:
        patch.setattr("arena_league.rounds.loop.League._play_round", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            cli(*SWEEP, *grid)
    second.with_suffix(".json").write_text("{")
    again = cli(*SWEEP, *grid[1:], "--grid=agent.learning_rate=0.0,0.02,0.01", "--workers=2")
    assert "Run 4 of 4" in again.stderr
    assert contents(first) == whole
    assert f"{learning['score']:.4f}" in again.stdout
    assert "started with other budget" in cli.error(*SWEEP, "--steps=5")

    compared = cli.json("compare", "sweep", "--games=4")
    assert (len(compared["groups"]), len(compared["pairs"])) == (3, 3)
    runs = [[run["folder"] for run in group["runs"]] for group in compared["groups"]]
    named = cli.json("compare", *runs[0], "--against", *runs[1], "--group", *runs[2], "--games=4")
    assert [group["iqm"] for group in named["groups"]] == [g["iqm"] for g in compared["groups"]]
    assert "beats one of sweep/learning_rate-0.02" in cli("compare", "sweep", "--games=4").stdout


@pytest.mark.slow
def test_a_search_tunes_on_other_seeds_and_resumes_with_the_same_trials(cli, monkeypatch):
    search = "--grid=agent.learning_rate=1e-4..3e-2", "--grid=agent.epochs=1,2", "--exploitability"
    command = *SWEEP, "--steps=512", *search, "--seeds=1", "--tuning-seeds=1"
    found = cli.json(*command, "--search=3")
    (winner,) = found["settings"]
    assert winner["values"] == max(found["trials"], key=lambda each: each["score"])["values"]
    assert {path.name for path in Path("sweep/tuning").glob("*/*/")} >= {"seed-1000000"}
    assert [each["seed"] for each in winner["runs"]] == [0]
    assert json.loads(Path("sweep/sweep.json").read_text())["trials"] == [
        each["values"] for each in found["trials"]
    ]
    monkeypatch.setattr(RunTask, "run", None)
    assert cli.json(*command, "--search=3") == found


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--grid=agent.width"], "KEY=A,B"),
        (["--grid=agent.widht=1,2"], "Did you mean 'width'"),
        (["--grid=agent.depth=1,1"], "each given once"),
        (["--grid=agent.depth=1,x"], "valid integer"),
        (["--grid=agent.depth=1..4"], "needs --search"),
        (["--grid=agent.depth=4..1", "--search"], "lower number first"),
        (["--grid=agent.optimiser=adam,Adam"], "the same league"),
        (["--grid=seed=1,2"], "--seeds"),
        ([f"--grid=agent.{key}={','.join(map(str, range(40)))}" for key in "ab"], "up to 1,000"),
        (["--anchor=nobody"], "no player"),
        (["--seeds=0"], "1 to 100 seeds"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_before_it_writes(cli, words, message):
    assert message in cli.error(*SWEEP, *words)
    assert not Path("sweep").exists()


def test_a_sweep_leaves_other_files_alone(cli):
    Path("sweep").mkdir()
    Path("sweep/results.csv").write_text("mine")
    assert "is not empty" in cli.error(*SWEEP)
    assert [path.name for path in Path("sweep").iterdir()] == ["results.csv"]


def test_partners_that_never_met_are_scored_together():
    game = arena.load_game(f"{ZOO}:Scripted,teams=one")  # four steps, each of which pays the action
    players = {str(n): arena.load_player(game, lambda seen, mask, n=n: n) for n in (0, 2)}
    matrix = cross_play(game, players, games=4, seed=0)
    assert matrix["returns"] == [[0, 4], [4, 8]]
    assert matrix["low"][1][1] == 8
