from pathlib import Path

import numpy as np
import pytest

import arena


def analysed(cli, text, *command, **how):
    Path("positions.txt").write_text(text, **how)
    return cli.json("analyze", *command, "positions.txt")["positions"]


def test_each_position_gets_an_action_probabilities_and_a_value(cli):
    win, block, start = analysed(cli, "0 1 0 1 0 1\n0 1 0 1 0\nstart\n", "connect4", "minimax")
    assert (win["action"], win["value"], win["probabilities"]) == (0, 1, [1, 0, 0, 0, 0, 0, 0])
    assert (block["line"], block["seat"], block["action"]) == (2, 1, 0)
    assert sum(start["probabilities"]) == pytest.approx(1)
    assert "0: 100%" in cli("analyze", "connect4", "minimax", "positions.txt").stdout


def test_a_file_reads_the_same_however_it_was_saved(cli):
    def essence(text, **how):
        found = analysed(cli, text, "kuhn", "cfr", **how)
        return [(each["seat"], each["probabilities"]) for each in found]

    clean = essence("0\n0 1\n")
    assert (
        essence('# two lines\n\n Pass\t\n"pass,BET" # é', encoding="utf-16", newline="\r\n")
        == clean
    )
    assert essence("0;\n0\xa01\n\n", encoding="utf-8-sig", newline="\r") == clean


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        ("connect4", "3\n\n0 0 0 0 0 0 0\n9", "line 3: action 7 is 0, but only [1, 2, 3, 4, 5, 6]"),
        ("connect4", "3\n-1", "line 2: action 1 is -1"),
        ("connect4", "0 1 0 1 0 1 0", "line 1: the game is over after 7 actions"),
        ("connect4", "3\n0 1 0 1 0 1 0 1", "line 2: the game is over after 7 actions"),
        ("connect4", "3 " + "9" * 30, "line 1: '999"),
        ("kuhn", "pass\nbett", "line 2: 'bett' is not an action. Did you mean 'bet'?"),
        ("rps", "rock paper\nrock", "line 2: seat 1 acts at the same time"),
        ("kuhn", "\n", "holds no position"),
    ],
)
def test_a_faulty_line_is_named(cli, game, text, message):
    Path("bad.txt").write_text(text)
    assert message in cli.error("analyze", game, "random", "bad.txt")


def test_a_player_with_a_memory_sees_the_whole_line():
    class Counter(arena.Policy):
        memory_size = 1

        def act(self, request):
            turns = request.memory[:, 0]
            return arena.Decision(action=turns.astype(int), memory=request.memory + 1, value=turns)

    found = arena.analyze("connect4", Counter(), [[], [1, 2, 3, 4, 5], [1, 2]])
    assert [each.action for each in found] == [0, 2, 1]
    assert np.argmax(found[1].probabilities) == 2
