"""Every agent must clear a floor of strength after a fixed amount of training, on three seeds.

The floors lie below the weakest seed's result. They catch a change that breaks learning, and say
nothing of how strong a full run becomes. `pytest -rP` shows the results.
"""

import pytest

import arena
import arena_league
from arena.play.training import LiveContext
from arena_agents.ppo.agent import PPO
from arena_agents.value.agent import Value
from tests.plugins.agents.test_ppo import SMALL, train

pytestmark = [pytest.mark.learning, pytest.mark.parametrize("seed", [0, 1, 2])]


def run_league(scenario, *, seed, rounds, settings=None):
    """Run a shipped scenario on one thread, with its schedules fitted to the rounds."""
    short = {"threads": 1, "schedule_rounds": rounds, "evaluation.games": 8}
    return arena_league.run(
        scenario, out="run", rounds=rounds, seed=seed, settings=short | (settings or {})
    )


def result(game, player, opponent, *, games):
    record = arena.match(game, [player, opponent], games=games).players[0]
    print(f"{player} v {opponent}: score {record.score:.3f}, return {record.mean_return:.2f}")
    return record


def test_ppo_with_a_resnet_beats_random_at_tictactoe(seed):
    game, agent = arena.load_game("tictactoe"), PPO(network="resnet", width=8, depth=1, **SMALL)
    learner = agent.learner(game, seed)
    train(game, learner, 300_000, seed=seed)
    assert result(game, agent.player(learner.weights())(game), "random", games=1000).score > 0.87


def test_ppo_nears_the_equilibrium_of_kuhn_poker(seed):
    exploitability = run_league("kuhn", seed=seed, rounds=4).exploitability
    print(f"exploitability {exploitability:.4f}")
    assert exploitability < 0.05


@pytest.mark.parametrize("method", ["nfsp", "rnad"])
def test_the_baselines_near_the_equilibrium_of_kuhn_poker(method, seed):
    settings = {"method": method, "members.main.agent.width": 64}
    exploitability = run_league("kuhn", seed=seed, rounds=4, settings=settings).exploitability
    print(f"exploitability {exploitability:.4f}")
    assert exploitability < 0.1  # uniform play has 0.458


def test_alphazero_cannot_be_exploited_at_tictactoe(seed):
    exploitability = run_league("tictactoe", seed=seed, rounds=3).exploitability
    print(f"exploitability {exploitability:.4f}")
    assert exploitability == 0


def test_alphazeros_bare_network_beats_random_at_go_on_five_by_five(seed):
    game = "go,size=5"
    settings = {"game": f"{game},features=true", "agent.width": 16, "members.main.steps": 16_384}
    run_league("go", seed=seed, rounds=2, settings=settings | {"members.mcts.player": "random"})
    assert result(game, "run@main,simulations=0", "random", games=400).score > 0.75


def test_loqa_cooperates_with_itself_and_resists_a_defector(seed):
    run_league("ipd", seed=seed, rounds=6)
    rounds = 50
    assert result("ipd", "run@loqa", "run@loqa", games=200).mean_return / rounds > 2.6
    assert result("ipd", "always_defect", "run@loqa", games=200).mean_return / rounds < 2


def test_ppo_beats_random_at_the_fighting_game(seed):
    steps = {f"members.{name}.steps": 262_144 for name in ("brawler", "ranger")}
    steps |= {f"members.{name}_hunter.steps": 32_768 for name in ("brawler", "ranger")}
    run_league("fighter", seed=seed, rounds=3, settings=steps)
    assert result("fighter", "run", "random", games=200).score > 0.9


def test_ppo_beats_random_at_football(seed):
    run_league("football", seed=seed, rounds=3)
    assert result("football", "run@main", "random", games=100).score > 0.7


def test_the_value_learner_beats_mcts_at_othello(seed):
    game, agent = arena.load_game("othello"), Value()
    learner = agent.learner(game, seed)
    lineups, budget = {("me", "me"): 1}, {"steps": 200_000, "seed": seed, "progress": (0, 1)}
    learner.train(LiveContext(game, "me", learner, {}, lineups, **budget))
    player = agent.player(learner.weights())(game, simulations=100)
    assert result(game, player, "mcts,simulations=100", games=40).score > 0.85


@pytest.mark.parametrize(
    ("agent", "steps", "floor"),
    [
        ("dqn", 200_000, 0.85),
        ("qmix", 200_000, 0.8),
        ("sac", 200_000, 0.8),
        ("impala", 1_000_000, 0.8),
        ("ga", 3_000_000, 0.65),
    ],
)
def test_the_baselines_beat_random_at_tictactoe(agent, steps, floor, seed):
    settings = {"method": "self_play", "agent": agent, "threads": 1}
    arena_league.run("tictactoe", out="run", steps=steps, seed=seed, settings=settings)
    assert result("tictactoe", "run", "random", games=1000).score > floor
