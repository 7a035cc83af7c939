"""Reward terms, curricula, and standings by return."""

from pathlib import Path

import numpy as np
import pytest

import arena
import arena_league
from arena import ArenaError, load_game
from arena.engine import cpu
from arena_league.store.folder import RunFolder
from tests import toys
from tests.cuda import cases
from tests.support import essence

SCENARIO = """
game = "football,seconds=1"
threads = 1
agent = { num_envs = 8, rollout = 80, width = 16 }
evaluation = { games = 2, replays = 0, exploitability = false }
rewards = { Closing = [1, 0], advance = 0.5 }
members.main = { kind = "main", steps = 80, matchmaker = "self" }
"""
STAGES = """
[[curriculum]]
options = { keeping = 0, scatter = 1 }
opponents = ["random"]
score = 0.1

[[curriculum]]
options = { scatter = 0.5 }
max_rounds = 2
"""


def written(text):
    Path("league.toml").write_text(text)
    return "league.toml"


def test_terms_are_weighted_and_annealed_into_rollouts_but_not_into_results():
    game, weights = toys.counting(), {"ones": (2.0, 0.0), "moves": (0.0, 1.0)}
    learner = cases.Fixed(arena.load_player(game, "random"), 4)
    context = cases.make_context(
        game, learner, "random", cases.CPU, term_weights=weights, progress=(0, 1), steps=24
    )
    first, second = context.collect(12), context.collect(12)
    np.testing.assert_array_equal(first.rewards[1:], 2 * first.played[1:])
    np.testing.assert_array_equal(second.rewards[1:], second.played[1:] + 0.5)
    assert {result.returns for result in context.results()} == {(0, 0, 0, 0)}
    ones = np.r_[first.action, second.action].sum()
    assert context.term_means() == {"ones": 1000 * ones / 72, "moves": 1000}
    context.collect(4)  # games in progress count for no more than their steps
    assert context.term_means()["moves"] == 1000


@pytest.mark.slow
def test_a_curriculum_advances_survives_a_resume_and_compiles_nothing(cli):
    source, stages = written(SCENARIO + STAGES), []
    plain = arena_league.run(source, out="plain", rounds=4, settings={"curriculum": []})
    kernels = set(cpu._launchers)
    whole = arena_league.run(
        source, out="whole", rounds=4, on_round=lambda t: stages.append(t.stages)
    )
    assert [each["main"] for each in stages] == [1, 2, 2, 3, 3]

    arena_league.run(source, out="parts", rounds=2)
    assert essence(arena_league.resume("parts", rounds=4)) == essence(whole)
    assert set(cpu._launchers) == kernels
    assert essence(plain) != essence(whole)

    metrics = [each for _, _, each in RunFolder(Path("whole")).database.history()[1]]
    assert [each["stage"] for each in metrics] == [1, 2, 2, 3]
    assert "reward closing" in metrics[0]
    assert "Reward terms" in arena_league.report("whole").read_text()


@pytest.mark.slow
def test_a_stage_that_is_not_passed_holds_the_learner():
    hard = STAGES.replace("score = 0.1", "score = 1.0")
    assert arena_league.run(written(SCENARIO + hard), rounds=2).stages == {"main": 1}


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("advance", "advnce", "rewards: 'football' has no reward term 'advnce'. Did you mean"),
        ("keeping = 0,", "players = 2,", "curriculum.0.options: one of .* is not tunable"),
        ("keeping = 0,", "keeping = 2,", "curriculum.0.options.keeping: should be less"),
        ('["random"]', '["nobody"]', "curriculum.0.opponents: there is no 'nobody'"),
    ],
)
def test_mistakes_are_located(old, new, fault):
    with pytest.raises(ArenaError, match=fault):
        arena_league.run(written((SCENARIO + STAGES).replace(old, new)), rounds=1)


def test_the_global_state_is_all_observations_unless_there_is_a_rule():
    env = arena.make_env(load_game("ipd"), 1)
    env.reset(0)
    env.step(np.array([[0, 1]]))
    whole = env.global_state(np.array([0, 0]), np.array([0, 1]))
    assert [np.flatnonzero(row).tolist() for row in whole] == [[1, 7], [2, 6]]


@pytest.mark.slow
def test_standings_by_return_give_welfare_and_no_elo(cli):
    steps = [f"--set=members.{name}.steps=1" for name in ("loqa", "ppo")]
    table = cli.json("league", "run", "ipd", "--rounds=1", "--out=run", *steps)
    assert {member["elo"] for member in table["members"]} == {None}
    rows = {member["name"]: member for member in table["members"]}
    assert rows["always_defect"]["welfare"] < rows["tit_for_tat"]["welfare"] <= 300
    assert "welfare" in cli("league", "standings", "run").stdout


@pytest.mark.learning
@pytest.mark.timeout(1200)
def test_in_a_dilemma_loqa_reciprocates_and_ppo_defects():
    """Two PPO learners now and then cooperate for a while, so the median of three seeds counts."""
    settings = {"schedule_rounds": 4, "members.loqa.steps": 768_000, "members.ppo.steps": 128_000}
    runs = [
        arena_league.run("ipd", out=f"run{seed}", seed=seed, rounds=4, settings=settings).folder
        for seed in range(3)
    ]

    def earned(*players):
        """Return the first player's return a round, in the median run."""
        lineups = [[player.format(run=run) for player in players] for run in runs]
        reports = [arena.match("ipd", lineup, games=100, opening=0) for lineup in lineups]
        returns = [report.players[0].mean_return / 50 for report in reports]
        print(*players, returns)
        return np.median(returns)

    assert earned("{run}@ppo_1", "{run}@ppo_2") < 1.5  # 1 for defecting, and 3 for cooperating
    assert earned("{run}@loqa", "{run}@loqa") > 2.6
    assert earned("always_defect", "{run}@loqa") < 2  # 5 against one who never retaliates
