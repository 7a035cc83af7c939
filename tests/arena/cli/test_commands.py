from pathlib import Path

import pytest

from arena import ArenaError
from arena.aliases import ALIASES
from tests.support import GAMES, STUDIES, TOYS


def test_match_reports_each_player(cli):
    report = cli.json("match", "Connect4", "greedy", "RANDOM", "--games", 101)
    greedy, random = report["players"]
    assert report["games"] == greedy["wins"] + greedy["draws"] + greedy["losses"] == 101
    assert greedy["score"] == pytest.approx((greedy["wins"] + greedy["draws"] / 2) / 101)
    assert greedy["mean_return"] == pytest.approx((greedy["wins"] - greedy["losses"]) / 101)
    assert greedy["score"] == pytest.approx(1 - random["score"])
    assert greedy["low"] > 0.8


@pytest.mark.slow
def test_a_seed_gives_the_same_games_in_another_process(cli, python):
    command = ["match", "leduc", "random", "random", "--json", "--seed"]
    elsewhere = python(f"from arena.cli.root import main; main({[*command, '7']})").stdout
    assert cli(*command, 7).stdout == elsewhere != cli(*command, 8).stdout


def test_repeats_are_pointed_out(cli):
    played = cli("--plugin", TOYS, "match", "connect4", "first", "first", "--opening", 0)
    assert "2 distinct games in 1000" in played.stdout


def test_list_and_info_cover_everything(cli):
    listing = cli.json("list")
    assert [entry["name"] for entry in listing["environments"]] == sorted(GAMES + STUDIES)
    assert cli.json("list", "Games")["environments"] == listing["environments"]
    for kind in listing.keys() - {"failures"}:
        for entry in listing[kind]:
            assert entry["summary"] in cli("info", entry["name"]).stdout
    assert cli.json("info", "rps,rounds=4")["environment"]["spec"]["step_limit"] == 4


@pytest.mark.parametrize("agent", ["ppo", "loqa", "alphazero"])
def test_info_gives_an_agents_settings_both_names_in_json_and_the_usual_one_in_text(cli, agent):
    options = cli.json("info", agent.upper())["agent"]["options"]
    rows = {line.split()[0] for line in cli("info", agent).stdout.splitlines() if line.strip()}
    assert {"slots", "trace_decay"} <= ALIASES[agent].keys()
    for old, usual in ALIASES[agent].items():
        assert options[old] == options[usual]
        assert usual in rows
        assert old not in rows


def test_bench(cli):
    assert cli.json("bench", "kuhn", "--batch", 64, "--seconds", 0.01)["steps_per_second"] > 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("match conect4 random random", "Did you mean 'connect4'?"),
        ("match kuhn randon random", "Did you mean 'random'?"),
        ("match kuhn random", "takes 2 players"),
        ("match kuhn random random --games 0", "1 to"),
        ("match kuhn random random --seed -1", "A seed is"),
        ("match kuhn random random --opening 3", "0 to 2 steps"),
        ("match rps,round=2 random random", "Did you mean 'rounds'?"),
        ("match rps,rounds=0 random random", "greater than or equal to 1"),
        ("match kuhn random,depth=2 random", "unknown key"),
        (
            "match kuhn notes.txt random",
            "notes.txt is cut short, damaged, or not an Arena snapshot",
        ),
        ("match kuhn . random", "is not a run"),
        ("bench kuhn --batch 0", "holds 1 to"),
        ("bench kuhn --seconds nan", "--seconds"),
        ("list agnets", "Did you mean 'agents'?"),
        ("info pop", "Did you mean 'ppo'?"),
        ("leage", "Did you mean 'league'?"),
    ],
)
def test_a_mistake_gets_one_message(cli, command, message):
    Path("notes.txt").write_text("hello")
    error = cli.error(*command.split())
    assert message in error
    assert error.count("Error") == 1


def test_debug_shows_the_traceback(cli):
    with pytest.raises(ArenaError):
        cli("--debug", "info", "nothing")


def test_control_characters_do_not_reach_the_terminal(cli):
    assert "\\x1b]0;title" in cli.error("info", "\x1b]0;title\x07")


@pytest.mark.parametrize("command", ["--help", "list"])
def test_quick_commands_import_nothing_heavy(python, command):
    script = f"""
import sys
from arena.cli.root import main
main([{command!r}], standalone_mode=False)
assert not {{"numpy", "torch", "numba", "scipy", "pydantic"}} & sys.modules.keys()
"""
    assert "league" in python(script).stdout
