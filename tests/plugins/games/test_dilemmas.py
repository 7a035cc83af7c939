"""The social dilemmas' payoffs and bots."""

import numpy as np
import pytest

import arena
from tests.support import position


@pytest.mark.parametrize(
    ("first", "second", "returns"),
    [
        ("tit_for_tat", "tit_for_tat", [150, 150]),
        ("tit_for_tat", "always_defect", [49, 54]),
        ("always_cooperate", "always_defect", [0, 250]),
        ("pavlov", "always_defect", [25, 150]),
        ("grim", "pavlov", [150, 150]),
    ],
)
def test_classic_pairs(first, second, returns):
    report = arena.match("ipd", [first, second], games=2, opening=0)
    assert [player.mean_return for player in report.players] == returns


def test_grim_never_forgives_and_tit_for_tat_does():
    lines = [[0, 1, 1, 0]]  # wronged once, and then met with cooperation
    assert [arena.analyze("ipd", bot, lines)[0].action for bot in ("grim", "tit_for_tat")] == [1, 0]


@pytest.mark.parametrize("game", ["ipd", "coin_game"])
def test_the_scripted_bot_beats_random_play(game):
    assert arena.match(game, ["scripted", "random"], games=200).players[0].score >= 0.9


@pytest.mark.parametrize(("owner", "rewards"), [(0, [1, 0]), (1, [1, -2])])
def test_a_coin_pays_its_taker_and_costs_its_owner(owner, rewards):
    env = position("coin_game", [])
    state = env.records["game"]["state"]
    state["cells"], state["coin"], state["owner"] = (0, 4), 2, owner
    env.step(np.array([[2, 0]]))  # left, round the edge
    assert env.rewards[0].tolist() == rewards
    assert env.observations[0, :, -2:].tolist() == [[owner, 0], [0, owner]]
    assert state["coin"][0] not in state["cells"][0]


def test_greed_earns_nothing_and_fairness_pays():
    def mean(strategy):
        report = arena.match("coin_game", [f"scripted,strategy={strategy}"] * 2, games=400)
        return np.mean([player.mean_return for player in report.players])

    assert abs(mean("greedy")) < 1 < 14 < mean("fair")
