"""An exported module plays as the native code does. `benchmarks/web.py` tries more games."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.formats.snapshot import Snapshot
from arena.web.module import build_module
from tests import toys
from tests.arena.web.browsing import (
    agreement,
    module_games,
    native_games,
    needs_node,
    node,
    untrained,
)

SAME = {"seen": 1, "actions": 1, "values": 1}


@needs_node
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "agent", "settings", "options"),
    [
        ("kuhn", "alphazero", {"width": 16, "play_simulations": 20}, ""),
        ("tictactoe", "value", {"play_simulations": 10}, ",temperature=1"),
        ("air_hockey", "ppo", {"width": 16, "recurrent": True}, ""),
    ],
)
def test_it_plays_the_same_seeded_games(cli, name, agent, settings, options):
    player = untrained("player", name, agent, **settings) + options
    assert "and its wrapper game.mjs" in cli("export", player, "--out", "game.wasm").stdout
    native = native_games(arena.load_game(name), player, 3 if name == "air_hockey" else 30)
    assert agreement(native, module_games(Path("game.wasm").read_bytes(), native)) == SAME


class Fixed(arena.Policy):
    def __init__(self, action):
        self.action = action

    def act(self, request):
        raise NotImplementedError

    def as_rule(self):
        return play_fixed, self.action


def play_fixed(action, turn):
    turn.action[0] = action


@needs_node
def test_the_wrapper_mixes_as_it_should_and_refuses_mistakes():
    from arena.play.mixture import Mixture

    game = replace(toys.pile(players=2, stones=40), action_names=("one", "two", "three"))
    by_game = Mixture(game.spec, [Fixed(0), Fixed(2)], np.array([[1, 3], [1, 0]]))
    by_move = Mixture(game.spec, [Fixed(0), Fixed(2)], np.array([[0.8, 0.2]] * 2), each_move=True)
    Path("mixed.wasm").write_bytes(build_module(game, {"mixed": by_game}))
    Path("blend.wasm").write_bytes(build_module(game, {"blend": by_move}))
    *games, left, problems = node("""
        const { readFileSync } = await import("node:fs");
        const files = ["mixed.wasm", "blend.wasm"].map((name) => readFileSync(name));
        const games = await Promise.all(files.map(load));
        const result = games.map((game) => Array.from({ length: 2000 }, (_, number) => {
          game.reset(1, number);
          return [0, 1, 2].map(() => {
            const { action } = game.choose();
            game.step(action);
            return action;
          });
        }));
        const [game] = games;
        game.reset(0);
        const wrong = [() => game.step(3), () => game.step("four"), () => game.step([0, 0])];
        wrong.push(() => game.choose(1), () => game.choose(0, "easy"), () => game.observe(2));
        const problems = wrong.map((call) => {
          try { call(); } catch (error) { return error.message; }
        });
        game.step("three");
        result.push([game.state.left, game.acting, game.legal(), game.legal(0)], problems);
    """)
    mixed, blend = np.array(games) // 2
    assert (mixed[:, 0] == mixed[:, 2]).all()
    assert mixed.mean(axis=0) == pytest.approx([0.75, 0, 0.75], abs=0.03)
    assert [*blend.mean(axis=0), (blend[:, 0] * blend[:, 2]).mean()] == pytest.approx(
        [0.2] * 3 + [0.04], abs=0.03
    )
    assert left == [37, [1], [0, 1, 2], []]
    assert problems == [
        *["That action is not legal."] * 2,
        *("Give an action for each of the seats 0.", "Seat 1 does not act now."),
        *("There is no level 'easy'. Choose from: mixed.", "There is no seat 2."),
    ]


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(cli):
    player = untrained("player", "tictactoe", "alphazero", width=16)
    Path("mine.mjs").write_text("mine")
    snapshot = Snapshot.from_bytes(Path(player).read_bytes(), player)
    parts = [replace(snapshot.parts[0], agent="dunce", settings={}, weights={})]
    Path("dunce").write_bytes(replace(snapshot, parts=parts).to_bytes())
    for arguments, message in [
        (("mcts", "--out", "a.html"), "has no weights to export"),
        ((f"{player},seconds=1", "--out", "a.html"), "that is timed"),
        ((f"{player},level=easy", "--out", "a.html"), "Levels are kept with a run"),
        ((player, "--out", "a.html", "--game", "kuhn"), "was trained on a game with name"),
        ((player, "--out", "mine.wasm"), "would overwrite mine.mjs"),
        (("dunce", "--out", "a.wasm"), "has no `as_rule`"),
    ]:
        assert message in cli.error("--plugin", toys.__file__, "export", *arguments)
    assert sorted(path.name for path in Path().iterdir()) == ["dunce", "mine.mjs", "player"]
