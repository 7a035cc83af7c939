"""`arena exploit`, `arena tournament` and `arena compare`."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import arena_league
from arena_league.assessment.statistics import (
    adastop,
    improvement,
    improvement_interval,
    interquartile_mean,
    iqm_intervals,
)
from arena_league.cli.assessment import _still_rising
from arena_league.store.folder import RunFolder
from tests import toys
from tests.support import SMALL, TOYS, flags

ROLES = "hider", "seeker"


def test_exploit_is_exact_on_a_small_game(cli):
    found = cli.json("exploit", "kuhn", "random")
    assert (found["exploitability"], found["exact"]) == (pytest.approx(11 / 24), True)
    assert "0.458333 (exact)" in cli("exploit", "kuhn", "random").stdout
    assert "2,000,000 histories" in cli.error("exploit", "connect4", "random", "--method", "exact")
    assert "minutes must be" in cli.error("exploit", "connect4", "random", "--minutes", "nan")


@pytest.mark.slow
def test_a_trained_response_is_labelled_and_stays_below_the_exact_one(cli):
    found = cli.json("exploit", "kuhn", "random", "--method", "trained", "--minutes", 0.05)
    assert (found["exact"], found["method"]) == (False, "trained")
    assert 0.1 < found["low"] < found["exploitability"] < found["high"]
    assert found["exploitability"] < 11 / 24 + (found["high"] - found["low"])
    assert "lower bound" in cli("exploit", "connect4", "random", "--minutes", 0.005).stdout


@pytest.mark.slow
def test_a_trained_response_in_a_general_sum_game_is_measured_from_self_play():
    found = arena_league.exploit(
        toys.highest(), toys.Always(action=2), method="trained", minutes=0.01
    )
    assert found.exploitability == found.high == 0


RESPONSE = "--agent=ppo,num_envs=64,rollout=512,minibatch=256", "--set=agent.learning_rate=0.01"


@pytest.mark.slow
def test_responses_start_fresh_and_as_copies_and_are_kept_as_a_run(cli):
    arena_league.run(
        "tictactoe", out="victim", rounds=1, settings=SMALL | {"members.main.agent": "ppo"}
    )
    command = "exploit", "tictactoe", "victim", *RESPONSE, "--steps=20480", "--seeds=2"
    found = cli.json(*command, "--out=run")
    assert found == cli.json(*command) | {"folder": "run"}
    rows = {each["name"]: each for each in found["responses"]}
    assert list(rows) == ["fresh_0", "fresh_1", "copy_0", "copy_1"]
    for row in rows.values():
        assert [point["steps"] for point in row["curve"]] == list(range(1024, 20_481, 1024))
        assert row["curve"][0]["gain"] + 0.5 < row["curve"][-1]["gain"]
    (strongest,) = (name for name, row in rows.items() if row["strongest_in"])
    assert rows[strongest]["gain"] == max(row["gain"] for row in rows.values())
    exact = arena_league.exploit("tictactoe", "victim").exploitability
    assert 0.5 <= found["exploitability"] <= exact

    assert arena_league.standings("run").best[0]["name"] == f"{strongest}-20"
    played = cli.json("match", "tictactoe", "run", "victim", "--opening=0", "--games=400")
    assert played["players"][0]["score"] == pytest.approx(found["score"], abs=0.03)
    widths = [RunFolder(Path("run")).snapshot(n).parts[0].settings["width"] for n in rows]
    assert widths == [128, 128, 16, 16]
    shutil.rmtree("victim")  # the run stands alone
    assert "Holes" in arena_league.report("run").read_text()
    assert arena_league.resume("run", rounds=21).steps == 4 * (20_480 + 1024)


def test_the_strongest_of_many_equal_responses_is_not_overrated(cli):
    """All play at random, so each gains 0, though the luckiest seems to gain more."""
    command = "--plugin", TOYS, "exploit", "rps", "random", "--agent=dunce", "--steps=16"
    found = [cli.json(*command, "--seeds=16", f"--seed={seed}") for seed in range(0, 96, 16)]
    luckiest = [max(row["gain"] for row in each["responses"]) for each in found]
    usual = [np.mean([row["gain"] for row in each["responses"]]) for each in found]
    assert np.mean(luckiest) - np.mean(usual) > 0.5
    assert abs(np.mean([each["gains"] for each in found])) < 0.3


def test_a_player_with_a_network_for_each_role_is_copied_for_each(cli):
    members = [
        f"--set=members.{role}={{kind='main', roles=['{role}'], steps=16}}" for role in ROLES
    ]
    Path("roles.toml").write_text('game = "hide_and_seek"\nagent = "dunce"\n[members]')
    cli("--plugin", TOYS, "league", "run", "roles.toml", *members, "--rounds=1", "--out=victim")
    command = "exploit", "hide_and_seek", "victim", "--agent=dunce", "--steps=64", "--out=run"
    shown = cli("--plugin", TOYS, *command).stdout
    assert [name in shown for name in ("fresh_0", "copy_hider_0", "copy_seeker_0")] == [True] * 3
    best = arena_league.standings("run").best
    assert [each["role"] for each in best] == list(ROLES)
    assert not any(other in each["name"] for each, other in zip(best, ROLES[::-1], strict=True))


@pytest.mark.parametrize(
    ("flag", "fault"),
    [
        ("--steps=0", "1 to 1,099,511,627,776 steps"),
        ("--seeds=0", "1 to 64 seeds"),
        ("--agent=pop", "There is no agent 'pop'"),
        ("--set=agent.widht=3", "agent.widht: .*Did you mean 'width'"),
        ("--set=members.main.steps=3", "takes agent.KEY and rewards.TERM"),
        ("--set=rewards.luck=1", "has no reward term 'luck'"),
        ("--method=exact", "An exact response is not trained"),
        ("--out=.", "is not empty"),
    ],
)
def test_a_mistake_stops_exploit_before_it_trains(cli, flag, fault):
    Path("mine").touch()
    assert re.search(fault, cli.error("exploit", "kuhn", "random", "--out=run", flag))
    assert not Path("run").exists()


def test_a_curve_is_called_rising_only_if_its_end_rises_beyond_noise():
    ramp, noise = np.linspace(0, 1, 20), np.resize([0.2, -0.2, 0.1], 20)
    curves = ramp, np.minimum(2 * ramp, 1), noise + ramp / 10, ramp[:7]
    assert [_still_rising(list(curve)) for curve in curves] == [True, False, False, False]


def test_a_cycle_gives_equal_ratings_and_a_warning(cli):
    throws = [f"always,action={action}" for action in range(3)]
    board = cli.json("--plugin", TOYS, "tournament", "rps", *throws, "--games", 100)
    assert [m["elo"] for m in board["members"]] == pytest.approx([0, 0, 0], abs=1)
    assert [m["nash"] for m in board["members"]] == pytest.approx([1 / 3] * 3, abs=0.01)
    (warning,) = board["warnings"]
    assert warning["kind"] == "cycle"
    assert "".join(name[-1] for name in warning["members"]) in "21021"


@pytest.mark.slow
def test_a_ladder_and_a_gauntlet(cli):
    players = "minimax", "greedy", "random"
    board = cli.json("tournament", "connect4", *players)
    assert [(m["name"], m["games"]) for m in board["members"]] == [(name, 400) for name in players]
    assert (board["members"][0]["nash"], board["members"][2]["elo"]) == (1, 0)
    gauntlet = cli.json("tournament", "connect4", *players, "--gauntlet", "--games", 20)
    assert [m["games"] for m in gauntlet["members"]] == [40, 20, 20]
    assert "2 to 256 players" in cli.error("tournament", "kuhn", "random")


def test_three_sides_and_unequal_roles(cli):
    namers = [f"always,action={action}" for action in (2, 1, 0)]
    board = cli.json("--plugin", TOYS, "tournament", "highest", "random", *namers)
    order = [member["name"] for member in board["members"]]
    assert (order[0], order[-1]) == (namers[0], namers[-1])

    board = arena_league.tournament(
        toys.hide_and_seek(), [toys.Always(action=1), "random"], margin=True, games=20_000
    )
    elo = {(member.name, member.role): member.elo for member in board.members}
    assert elo["random", "hider"] == elo["random", "seeker"] == 0
    assert elo["Always", "seeker"] < -10 < 10 < elo["Always", "hider"]


def test_statistics_match_scipy():
    generator = np.random.default_rng(0)
    first, second = generator.normal(0.5, size=12), generator.normal(size=9)
    assert interquartile_mean([np.array([0, 1, 2, 3]), np.array([4, 5, 6, 99])]) == 3.5
    assert improvement([first], [second]) == pytest.approx(
        stats.mannwhitneyu(first, second)[0] / 108
    )
    ours, single = iqm_intervals([first[:3]], [second[:1]])
    assert ours[1:] == pytest.approx(tuple(stats.ttest_1samp(first[:3], 0).confidence_interval()))
    assert single == (second[0], None, None)
    value, _, high = iqm_intervals([first], [second])[0]
    error = value / stats.ttest_ind(first, np.zeros(12), trim=0.25, equal_var=False).statistic
    assert high - value == pytest.approx(stats.t.ppf(0.975, 5) * error)


def test_a_few_seeds_give_wide_intervals_within_the_possible_range():
    good, tied = np.array([0.9, 0.95, 1.0]), np.zeros(3)
    first, second = iqm_intervals([good], [tied], limits=(0, 1), resolution=0.01)
    assert first == pytest.approx((0.95, 0.95 - 4.3027 * 0.05 / 3**0.5, 1), abs=1e-4)
    assert second == (0, 0, 0.01)
    # Three wins of three come one time in twenty between equal methods, so 0.5 stays in.
    value, low, high = improvement_interval([good], [tied])
    assert value == high == 1
    assert 0.3 < low < 0.5
    assert improvement_interval([tied], [good]) == pytest.approx((0, 0, 1 - low))


@pytest.mark.slow
def test_adastop_rarely_errs_and_stops_early_on_a_clear_difference():
    generator = np.random.default_rng(0)
    equal = [adastop(*generator.normal(size=(2, 25)), seed).decision for seed in range(300)]
    assert equal.count("equal") / 300 >= 0.97
    first, second = generator.normal(size=(2, 25))
    assert adastop(first, second + 5) == ("worse", 10, 10)
    assert adastop(first[:7] + 5, second) == ("more_seeds", 5, 10)


def test_compare_scores_a_run_and_its_copy_alike(cli):
    arena_league.run("kuhn", out="run", rounds=1, settings=SMALL)
    shutil.copytree("run", "copy")
    found = cli.json("compare", "run", "--against", "copy", "--exploitability")
    score = -arena_league.exploit("kuhn", "run").exploitability
    assert (
        found["first"]["iqm"]
        == found["second"]["iqm"]
        == {"value": score, "low": None, "high": None}
    )
    assert found["probability_of_improvement"]["value"] == 0.5


@pytest.mark.slow
def test_compare_tells_trained_runs_from_untrained_ones(cli):
    for seed in range(3):
        for name, rate in (("good", 0.01), ("idle", 0)):
            settings = SMALL | {"agent.learning_rate": rate, "members.main.steps": 20_000}
            cli(
                "league",
                "run",
                "kuhn",
                "--out",
                f"{name}{seed}",
                "--seed",
                seed,
                "--rounds",
                1,
                *flags(settings),
            )
    runs = "compare", "good0", "good1", "good2", "--against", "idle0", "idle1", "idle2"
    for scale in ([], ["--anchor", "cfr"], ["--exploitability"]):
        found = cli.json(*runs, "--games", 20_000, *scale)
        assert found["probability_of_improvement"]["value"] == 1
        assert found["first"]["iqm"]["value"] > found["second"]["iqm"]["high"]
    assert found["second"]["iqm"]["value"] == pytest.approx(-11 / 24, abs=0.01)
    assert "more seeds are needed; look again with 5" in cli(*runs).stdout
    assert "given twice" in cli.error("compare", "good0", "--against", "./good0")
    assert "is not a run" in cli.error("compare", "good0", "--against", "nowhere")


def test_a_tournament_takes_each_deal_as_one_sample():
    twins = [toys.FirstLegal(), toys.FirstLegal()]  # who split every opening
    member = arena_league.tournament("connect4", twins).members[0]
    assert member.elo == pytest.approx(0, abs=1e-6)
    assert member.high < 15  # 200 independent games would leave about 48


@pytest.mark.slow
def test_compare_scores_one_team_by_return_and_tells_of_unequal_budgets(cli):
    small = {key: value for key, value in SMALL.items() if "exploiter" not in key}
    for name, rounds in (("long", 2), ("short", 1)):
        command = "league", "run", "highest,players=1", "--out", name, "--rounds", rounds
        cli("--plugin", TOYS, *command, *flags(small))
    command = "--plugin", TOYS, "compare", "long", "--against", "short", "--games", 4000
    found = cli.json(*command)
    alone = cli.json("--plugin", TOYS, "match", "highest,players=1", "long", "--games", 4000)
    assert found["scale"] == "return"
    assert found["first"]["iqm"]["value"] == pytest.approx(alone["players"][0]["mean_return"])
    assert "the first set had 2 rounds" in found["warnings"][0]["message"]
    assert "and the second 1 round " in cli(*command).stdout
    assert "no anchor to meet" in cli.error(*command, "--anchor", "random")
