"""Learning in crowds: attention over entities, subgoals and partners."""

from collections import Counter

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena import LeagueView, Member
from arena.play.demonstrations import play_demonstrations
from arena_agents.networks.attention import EntityAttention
from arena_opponents.matchmakers import Partners

QUICK = {"threads": 1, "evaluation.games": 2, "members.main.steps": 1, "agent.width": 16}


def test_attention_ignores_the_order_of_entities_and_its_pointers_follow_them():
    torch.manual_seed(0)
    spec = arena.load_game("skirmish").spec
    network = EntityAttention(spec, 32, 2, 9, points=True)
    seen = np.zeros(4, spec.observation)
    seen["entities"] = np.random.default_rng(0).normal(size=seen["entities"].shape)
    swapped = seen.copy()
    swapped["entities"] = seen["entities"][:, [2, 1, 0, 4, 3]]
    first, second = (network(torch.from_numpy(spec.flatten(each))) for each in (seen, swapped))
    assert torch.allclose(first, second[:, [0, 1, 2, 3, 4, 7, 6, 5, 8]], atol=1e-5)
    assert not torch.allclose(first, second, atol=1e-5)


@pytest.mark.exhaustive
def test_a_policy_plays_a_population_that_it_never_met(tmp_path):
    arena_league.run("skirmish", out=tmp_path, rounds=1, settings=QUICK)
    assert arena.match("skirmish,map=5m_vs_6m", [str(tmp_path), "random"], games=4).games == 4


@pytest.mark.slow
def test_subgoals_train_and_resume(tmp_path):
    agent = {"agent.name": "qmix", "agent.subgoals": ["damage", "health"], "agent.num_envs": 8}
    first = arena_league.run("skirmish-qmix", out=tmp_path, rounds=1, settings=QUICK | agent)
    assert arena_league.resume(tmp_path, rounds=2).steps > first.steps > 0


def test_a_players_games_become_demonstrations_with_their_own_scores():
    game = arena.load_game("tictactoe")
    shown = play_demonstrations(game, arena.load_player(game, "random"), 3000, seed=0)
    assert shown.mask[np.arange(len(shown.action)), shown.action].all()
    assert (shown.mask.sum(axis=1) == 9).sum() == 3000
    assert shown.scores[shown.mask.sum(axis=1) == 9, 0].mean() == pytest.approx(0.297, abs=0.06)
    assert shown.seat.tolist() == ((9 - shown.mask.sum(axis=1)) % 2).tolist()


def test_a_learner_takes_each_seat_beside_each_partners_snapshot():
    learner, live = Member(name="main", kind="main"), Member(name="p", kind="partner")
    past = [Member(name=f"p.{n}", kind="partner", parent="p") for n in range(2)]
    own = Member(name="main.0", kind="main", parent="main")
    view = LeagueView(
        spec=arena.load_game("hanabi").spec,
        learner=learner,
        members=(learner, live, own, *past),
        targets=(own, *past),
        scores={},
        equilibrium=dict,
    )
    assert +Counter(Partners(self_play=0.2).lineups(view)) == pytest.approx(
        dict.fromkeys(
            [("main", "main"), ("main", "p.0"), ("p.0", "main"), ("main", "p.1"), ("p.1", "main")],
            0.2,
        )
    )
