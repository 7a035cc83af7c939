"""The studies: their exact values, their verdicts, and the command."""

from pathlib import Path

import numpy as np
import pytest

import arena_league
from arena import Decision, Policy
from arena_studies import car_soccer, experiment, shareable_arms
from tests.support import STUDIES


def test_the_equilibrium_of_shared_arms():
    places, lowest = shareable_arms.equilibrium(np.array([[0.9, 0.5, 0.2]]))
    assert (np.bincount(places[0], minlength=3).tolist(), lowest[0]) == (
        [3, 1, 0],
        pytest.approx(0.3),
    )


def test_rewards_combine_by_their_geometric_mean():
    pairs = (0.25, 1), (-0.25, -1), (0, 1)
    assert [car_soccer.combined(*pair) for pair in pairs] == [0.5, -0.5, 0]


@pytest.mark.slow
def test_the_optimum_of_the_cyclic_preferences_cannot_be_exploited():
    class Optimum(Policy):
        def act(self, request):
            chances = np.tile(np.array([1, 2, 4]) / 7, (len(request.seat), 1))
            return Decision(action=0 * request.seat, probabilities=chances)

    assert arena_league.exploit("preferences", Optimum()).exploitability == pytest.approx(
        0, abs=1e-6
    )


def test_a_verdict_follows_the_interval_of_the_differences():
    claims = [("a", "b"), ("b", "a"), ("a", "c")]
    study = experiment.Study(paper="", scaled_down="", measure="", claims=claims, run=dict)
    found = study.summarise([{"a": 10 + n, "b": 2 * n, "c": 5 + 5 * n} for n in range(3)])
    assert [each["verdict"] for each in found["claims"]] == [
        "reproduced",
        "contradicted",
        "undecided",
    ]
    assert found["methods"][0]["high"] == pytest.approx(11 + 4.3027 / np.sqrt(3), abs=1e-3)


def test_the_command_lists_them_and_suggests_a_name(cli):
    assert sorted(cli.json("study")["studies"]) == STUDIES
    assert "'swarm'" in cli.error("study", "swarms")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(n, marks=pytest.mark.slow if n == "preferences" else pytest.mark.exhaustive)
        for n in STUDIES
    ],
)
def test_a_study_gives_a_figure_for_each_method_and_a_plot(cli, name):
    found = cli.json("study", name, "--minutes", "0.02", "--seeds", "1")
    assert len({each["mean"] for each in found["methods"]}) > 1
    assert Path(found["plot"]).read_bytes().startswith(b"\x89PNG")
