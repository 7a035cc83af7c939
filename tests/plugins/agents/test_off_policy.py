"""DQN, QMIX, SAC, IMPALA and the genetic algorithm, against values that are known exactly."""

from functools import cache, reduce
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena import Continuous, Discrete, Seat, Spec
from arena.play.training import LiveContext
from arena_agents.dqn.learner import QFunction
from arena_agents.ga.agent import GA
from arena_agents.ga.learner import Individual
from arena_agents.impala.agent import IMPALA
from arena_agents.impala.learner import Targets, VTrace, v_trace
from arena_agents.qmix.agent import QMIX
from arena_agents.qmix.learner import Mixer, team_rollout
from arena_agents.sac.agent import SAC
from arena_agents.sac.learner import choices, distributional_loss
from arena_league.executors.executor import InProcess
from tests import toys
from tests.league.runs import contents
from tests.support import ask, position


def test_duelling_values_centre_the_legal_advantages():
    outputs, masks = np.array([[1.0, 2, 6, 1]] * 2), np.array([[1, 1, 1], [1, 1, 0]], bool)
    assert QFunction(None, None).values(outputs, masks).tolist() == [
        [-1, 0, 4],
        [0.5, 1.5, -np.inf],
    ]


@pytest.mark.parametrize(("double", "value"), [(True, 2), (False, 5)])
def test_the_double_target_values_the_online_networks_choice(double, value):
    online, target = (
        SimpleNamespace(predict=lambda _, q=q: np.array([q])) for q in ([1, 3, 0], [5, 2, 0])
    )
    q = QFunction(online, target, double=double, dueling=False)
    assert q.next_values(None, np.ones((1, 2), bool)).tolist() == [value]


def test_v_trace_gives_the_worked_example():
    steps = arena.transitions(
        arena.Rollout(
            **dict.fromkeys(("observation", "mask", "action", "played", "outcomes"), np.zeros(4)),
            extras={},
            row=np.array([-1, 0, 1, 2, 3], np.int32).reshape(-1, 1, 1),
            rewards=np.array([0, 1, 0, 2, 0], np.float32).reshape(-1, 1, 1),
            **dict.fromkeys(("values", "final_values"), np.zeros((5, 1, 1), np.float32)),
            ended=np.zeros((5, 1, 1), bool),
        )
    )
    values, ratios = np.array([[0.5, 1, 1.5, 2], [2, 0.5, 1, 1]], np.float32)
    found = Targets(values.copy(), 0 * values)
    v_trace(1, steps, values, ratios, VTrace(0.9, 1.0, 1.0, 1.0), found)
    assert found.values[:3] == pytest.approx([2.989, 2.21, 3.8])
    assert found.advantages[:3] == pytest.approx([2.489, 1.21, 2.3])


def one_step(actions=None):
    return SimpleNamespace(
        spec=Spec(
            name="bandit",
            seats=arena.rivals(1),
            observation=np.dtype((np.uint8, (1,))),
            actions=actions or Discrete(2),
            step_limit=1,
        )
    )


class Bandit(arena.Context):
    """Pays `pay(actions)` for one step, which is played with the probabilities `mu`."""

    seed, progress, make_env = 0, 0.0, None

    def __init__(self, pay, mu, rollouts):
        self.pay, self.mu, self.left, self.generator = pay, mu, rollouts, np.random.default_rng(0)

    def has_budget(self):
        return self.left > 0

    def collect(self, steps):
        self.left -= 1
        action = (np.arange(steps) >= self.mu[0] * steps).astype(int)

        def timeline(first, second, dtype):
            return np.array([np.full(steps, first), second + 0 * action], dtype)[..., None]

        return arena.Rollout(
            observation=np.ones((steps, 1), np.uint8),
            mask=np.ones((steps, 2), bool),
            action=action,
            extras={"probs": np.tile(np.float32(self.mu), (steps, 1))},
            row=timeline(-1, np.arange(steps), np.int32),
            rewards=timeline(0, self.pay(action, self.generator), np.float32),
            ended=timeline(0, 1, bool),
            **dict.fromkeys(("values", "final_values", "played", "outcomes"), timeline(0, 0, "f4")),
        )


def outputs_of(learner):
    return learner._network.predict(np.ones((1, 1), np.uint8))[0]


def test_v_trace_settles_at_the_value_of_the_truncated_policy():
    learner = IMPALA(width=8, rollout=100, learning_rate=0.01).learner(one_step(), 0)
    backward = learner._network.backward
    learner._network.backward = lambda grads: backward(grads * np.float32([0, 0, 1]))
    weights = learner.weights()
    learner._network.load(weights | {"4.weight": 0 * weights["4.weight"]})  # so that it is uniform
    learner.train(Bandit(lambda action, _: action, (0.9, 0.1), 150))
    assert outputs_of(learner) == pytest.approx([0, 0, 1 / 6], abs=0.003)


def test_sac_finds_the_soft_optimum_of_a_bandit():
    agent = SAC(width=8, alpha=0.5, rollout=64, minibatch=64, learning_rate=0.01)
    learner = agent.learner(one_step(), 0)
    learner.train(Bandit(lambda action, _: 1 - action, (0.5, 0.5), 250))
    *logits, value = outputs_of(learner)
    assert torch.tensor(logits).softmax(0)[0] == pytest.approx(0.8808, abs=0.005)
    assert value == pytest.approx(1.0635, abs=0.01)


def test_the_squashed_density_integrates_to_one():
    torch.manual_seed(0)
    outputs = torch.tensor([[0.8, 0.6, 0.0]]).repeat(20_000, 1).double()
    action, log_probs, _ = choices(one_step(Continuous(1)).spec, outputs, torch.ones(20_000, 1))
    order = action[:, 0].argsort()
    assert torch.trapezoid(log_probs[order, 0].exp(), action[order, 0]) == pytest.approx(
        1, abs=0.01
    )


@pytest.mark.parametrize("scale", [1, 100])
def test_the_distributional_loss_finds_the_mean_and_the_spread_at_any_scale(scale):
    rewards = scale * (3 + 2 * torch.randn(4000, generator=torch.Generator().manual_seed(0)))
    critic = torch.tensor([0.0, 1.0], requires_grad=True)
    for _ in range(200):
        mean, std = (each.expand(2, 4000) for each in critic)
        loss = distributional_loss(mean, std, rewards, rewards, critic[1].item())
        critic.data -= 0.1 * torch.autograd.grad(loss, critic)[0]
    assert (critic / scale).tolist() == pytest.approx([3, 2], abs=0.08)


@pytest.mark.slow
def test_dsacs_critics_learn_the_spread_of_the_reward():
    agent = SAC(width=8, distributional=True, rollout=256, learning_rate=0.02)
    learner = agent.learner(one_step(), 0)
    learner.train(Bandit(lambda action, rng: rng.normal(3, 2, len(action)), (0.5, 0.5), 400))
    critics = learner._critics.module
    means, stds = critics(critics.encode(torch.ones(1, 1)), None)
    assert means.mean().item() == pytest.approx(3, abs=0.3)
    assert stds.mean().item() == pytest.approx(2, abs=0.3)


def test_the_mixer_is_monotonic_in_every_seats_value():
    torch.manual_seed(0)
    values = (5 * torch.randn(500, 3)).requires_grad_()
    (grads,) = torch.autograd.grad(Mixer(3, 4, 8)(values, torch.randn(500, 4)).sum(), values)
    assert grads.min() >= 0 < grads.mean()


def test_a_fallen_seats_old_decision_joins_no_later_one_and_a_cut_game_keeps_its_values():
    row = np.array([[0, 1, -1, -1], [2, -1, -1, -1]], np.int32)[:, None]
    rollout = arena.Rollout(
        **dict.fromkeys(("observation", "mask", "action", "played", "values", "ended"), None),
        extras={"step": np.array([7, 3, 8])},
        row=row,
        rewards=np.array([[1, 9, 0, 0], [2, 4, 0, 0]], np.float32)[:, None],
        outcomes=np.array([[np.nan] * 4, [0] * 4])[:, None],
        final_values=np.array([[0] * 4, [0.5, 0, 0, 0]], np.float32)[:, None],
    )
    members, teams, finals = team_rollout(toys.counting().spec, rollout)
    steps = arena.transitions(teams)
    assert members.tolist() == [[0, -1], [2, -1]]
    assert (steps.rewards.tolist(), steps.ended.tolist()) == ([1, 3], [False, True])
    assert finals[steps.final_values.astype(int)].tolist() == [[0, 0], [0.5, 0]]


@cache
def two_step():
    """Seat 0 first chooses between a sure 7 and a game that pays [[0, 1], [1, 8]]."""

    def step(state, actions, rewards, rng):
        if not state.stage:
            state.stage = 1 + actions[0]
            return False
        rewards[:] = 7 if state.stage == 1 else (0, 1, 8)[actions[0] + actions[1]]
        return True

    def observe(state, seat, out):
        out[state.stage] = out[3 + seat] = 1

    spec = Spec(
        name="two_step",
        seats=(Seat(0), Seat(0)),
        observation=np.dtype((np.uint8, (5,))),
        actions=Discrete(2),
        step_limit=2,
        simultaneous=True,
        zero_sum=False,
        score_range=(0, 8),
    )
    rules = {"reset": toys.no_setup, "acts": toys.everyone, "outcome": toys.no_winner}
    return arena.Game(
        spec=spec, state=np.dtype([("stage", "i8")]), step=step, observe=observe, **rules
    )


def alone(game, learner, steps, seed=0):
    lineups = {("me",) * len(game.spec.seats): 1}
    context = LiveContext(game, "me", learner, {}, lineups, steps=steps, seed=seed, progress=(0, 1))
    return learner.train(context), context


@pytest.mark.slow
@pytest.mark.parametrize(("mixer", "earned"), [("vdn", 7), ("qmix", 8)])
def test_qmix_finds_the_best_joint_action_where_vdn_cannot(mixer, earned):
    sizes = {"width": 32, "num_envs": 64, "rollout": 64, "minibatch": 128, "target_rate": 0.1}
    agent = QMIX(mixer=mixer, exploration=1.0, discount=1.0, learning_rate=(0.01, 0), **sizes)
    learner = agent.learner(game := two_step(), 0)
    alone(game, learner, 25_000)  # each rollout is one step, so every transition straddles two
    player = agent.player(learner.weights())(game)
    assert arena.match(game, [player], games=2, opening=0).players[0].mean_return == earned
    if mixer == "vdn":
        assert ask(player, position(game, [1])).value.sum() == pytest.approx(6.5, abs=0.15)


@pytest.mark.slow
def test_a_genome_rebuilds_its_network_and_the_elite_never_gets_worse():
    game, agent = two_step(), GA(children=6, parents=2, games=1, mutation=0.05)
    learner, fitness = agent.learner(game, 0), []
    first = Individual(learner.weights(), [])
    for seed in range(12):
        with pytest.MonkeyPatch.context() as patch:  # an opening would make fitness random
            patch.setattr("arena.play.scheduler.usual_opening", lambda env: 0)
            metrics, context = alone(game, learner, 1, seed)
        fitness.append(metrics["elite_fitness"])
    assert context.steps_taken == 2 * (6 + 3 * 4)
    assert fitness == sorted(fitness)
    assert fitness[-1] == 8
    genome = learner.save()["parents"][0]["genome"]
    assert genome
    np.testing.assert_equal(reduce(learner.mutated, genome, first).weights, learner.weights())


def test_policies_are_evaluated_on_the_same_deals_against_the_jobs_opponents():
    game = arena.load_game("kuhn")
    learner, rival = SimpleNamespace(slots=1, policy=toys.Always(action=0)), toys.Always(action=1)
    lineups = {("me", "rival"): 1, ("rival", "me"): 1}
    context = LiveContext(game, "me", learner, {"rival": rival}, lineups, steps=1, seed=0)
    folds, calls, calls_too = context.evaluate([toys.Always(action=a) for a in (0, 1, 1)], 50, 3)
    assert folds == -1 < calls == calls_too
    assert sum(r.games for r in context.results() if r.lineup == ("rival", "me")) == 75


@pytest.mark.slow
def test_collectors_of_an_off_policy_learner_run_a_round_ahead_and_resume_exactly(monkeypatch):
    agent = {"name": "impala", "num_envs": 32, "rollout": 256, "width": 16}
    main = {"kind": "main", "agent": agent, "collectors": 2, "steps": 1024, "matchmaker": "self"}
    scenario = {"game": "kuhn", "threads": 1, "evaluation": {"games": 4}, "members": {"main": main}}
    batches, run = [], InProcess.run

    def noting(executor, jobs):
        batches.append([type(job).__name__ for job in jobs if hasattr(job, "agent")])
        return run(executor, jobs)

    monkeypatch.setattr(InProcess, "run", noting)
    arena_league.run(scenario, out="whole", rounds=3)
    assert list(filter(None, batches)) == [["TrainJob", "CollectJob", "CollectJob"]] * 3
    lags = {
        r["round"]: r["value"] for r in arena_league.history("whole").rows if r["metric"] == "kl"
    }
    assert list(lags) == [2, 3]
    arena_league.run(scenario, out="parts", rounds=2)
    arena_league.resume("parts", rounds=3)
    assert contents("parts") == contents("whole")
