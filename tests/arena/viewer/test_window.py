"""The window's loop, on SDL's dummy display, with real events."""

import threading
import time

import numpy as np
import pytest

import arena
from arena import Box, Palette
from arena.viewer.canvas import SurfaceCanvas, pygame
from arena.viewer.game_thread import GameThread, HumanPolicy
from arena.viewer.loop import ViewerLoop
from arena.viewer.playlists import Contestants, Playlist, play_batch
from arena.viewer.views import view_of
from tests import toys
from tests.support import position

CONNECT4 = arena.load_game("connect4")


def run_window(monkeypatch, script, contestants, game=CONNECT4, **options):
    """Run a window. Between frames, the script yields a key, a click, or what to wait for."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    game_thread, view, ended = GameThread(), view_of(game), []
    players = contestants(game_thread)
    playlist = Playlist(
        name=game.spec.name, game=game, contestants=lambda _: Contestants(players, {})
    )
    loop = ViewerLoop(
        playlist,
        view,
        game_thread,
        lambda index: play_batch(playlist, view, index, size=1, seed=0, opening=0),
        on_end=ended.append,
        **options,
    )
    steps, waiting, deadline = script(loop), [], time.monotonic() + 120

    def events():
        assert threading.current_thread() is threading.main_thread()
        assert time.monotonic() < deadline
        if waiting and not waiting[0]():
            return []
        waiting.clear()
        match next(steps, None):
            case None:
                return [pygame.event.Event(pygame.QUIT)]
            case str(key) if key.startswith("^"):
                return [pygame.event.Event(pygame.KEYUP, key=pygame.key.key_code(key[1:]))]
            case str(key):
                return [pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key))]
            case tuple(pixel):
                return [pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=pixel, button=1)]
            case condition:
                waiting.append(condition)
                return []

    monkeypatch.setattr(pygame.event, "get", events)
    loop.run()
    return ended


@pytest.mark.slow
def test_a_person_plays_by_mouse_and_keys_and_cannot_move_illegally(monkeypatch):
    def script(loop):
        def asked():
            return loop._choices() and loop._screen.action_at((350, 300)) == 3

        for move in ["0", "0", "0"]:
            yield asked
            yield move
        yield asked
        yield from ["0", (80, 300), (900, 300)]  # a full column by key and by mouse, and the panel
        assert loop._step == 6
        yield (350, 300)
        yield asked
        yield from ["left", "left", "right", "right", "return"]
        for move in ["3", "3"]:
            yield asked
            yield move
        yield lambda: loop._points

    def contestants(game_thread):
        return {"human": HumanPolicy(CONNECT4, game_thread.ask), "first": toys.FirstLegal()}

    (shown,) = run_window(monkeypatch, script, contestants, playing=True)
    assert shown.replay.actions[::2, 0].tolist() == [0, 0, 0, 3, 3, 3, 3]


def test_keys_pause_step_seek_and_restart_while_play_runs_on_another_thread(monkeypatch):
    threads = set()

    class Noting(toys.FirstLegal):
        def act(self, request):
            threads.add(threading.current_thread())
            return super().act(request)

    def script(loop):
        yield "space"
        yield lambda: loop._last_step() == 19
        for key, step in [("right", 1), ("right", 2), ("left", 1), ("end", 19), ("home", 0)]:
            yield key
            assert (loop._step, loop._paused) == (step, True)
        yield (350, 635)  # the middle of the timeline
        assert loop._step in (9, 10)
        yield from ["up"] * 4 + ["r"]
        yield lambda: loop._batch_index == 1

    ended = run_window(monkeypatch, script, lambda _: {"a": Noting(), "b": Noting()})
    assert [shown.players for shown in ended] == [("a", "b")]
    assert threading.main_thread() not in threads


def test_a_players_failure_closes_the_window_with_its_message(monkeypatch):
    with pytest.raises(arena.ArenaError, match="'bad' made an illegal move"):
        run_window(
            monkeypatch,
            lambda _: iter([bool]),
            lambda _: {"bad": toys.Always(action=9), "b": toys.Always()},
        )


def test_a_disc_is_drawn_in_the_cell_where_each_seat_sees_it():
    env = position(CONNECT4, [1])
    picture = arena.Renderer(CONNECT4).picture(env)
    rows, columns = np.nonzero((picture == Palette.seat(0)).all(axis=2))
    cell = (
        int(rows.mean() / picture.shape[0] * 6.9 - 0.2),
        int(columns.mean() / picture.shape[1] * 7.4 - 0.2),
    )
    assert [np.argwhere(seen).tolist() for seen in env.observe_all()[0]] == [
        [[0, *cell]],
        [[1, *cell]],
    ]
    assert cell == (5, 1)


def test_the_canvas_smooths_edges_and_takes_any_text():
    canvas = SurfaceCanvas(pygame.Surface((40, 40))).within(Box(0, 0, 40, 40), (4, 4))
    canvas.circle((2, 2), 1.5, (255, 255, 255))
    assert len(np.unique(pygame.surfarray.array3d(canvas.surface))) > 8
    canvas.text("a\0\ud800\U0001f600" * 50, (2, 2), 1, width=3)


@pytest.mark.slow
def test_training_never_imports_pygame(python):
    script = """
import sys, arena_league
arena_league.run("kuhn", rounds=1, settings={"members.main.steps": 1})
print("pygame" in sys.modules)
"""
    assert python(script).stdout == "False\n"


@pytest.mark.slow
def test_in_real_time_held_keys_steer_one_player_and_the_game_does_not_wait(monkeypatch):
    game = arena.load_game("football,seconds=1")

    def script(loop):
        yield loop._choices
        yield from [lambda: True] * 20
        assert loop._step == 0  # until a key is pressed
        yield "up"
        yield lambda: loop._step >= 3
        yield "^up"
        yield lambda: loop._points

    def contestants(game_thread):
        person = HumanPolicy(game, game_thread.ask, view_of(game).steers, toys.FirstLegal())
        return {"human": person, "first": toys.FirstLegal()}

    (shown,) = run_window(monkeypatch, script, contestants, game, playing=True)
    moved = [[game.action_names[a] for a in step[:3] if a] for step in shown.replay.actions]
    assert moved[:3] == [["left"]] * 3
    assert moved[5:] == [[]] * 5


def test_a_chess_move_takes_a_click_for_each_square_and_one_for_the_promotion(monkeypatch):
    game = arena.load_game("chess,fen=7k/P7/8/8/8/8/8/K7 w - - 0 1")
    a7, a8, a1, knight = (130, 172), (130, 109), (130, 550), (465, 330)

    def script(loop):
        yield lambda: loop._choices() and loop._screen.picked_after(a7)
        for square, count in ((a1, 1), (a8, 0), (a1, 1), (a7, 1), (a8, 2), (knight, 0)):
            yield square
            assert len(loop._picked) == count
        yield lambda: loop._points

    def contestants(game_thread):
        return {"human": HumanPolicy(game, game_thread.ask), "first": toys.FirstLegal()}

    (shown,) = run_window(monkeypatch, script, contestants, game, playing=True)
    assert game.action_names[0][shown.replay.actions[0, 0]] == "a7a8n"


def test_a_person_steers_a_mallet_by_keys_and_then_by_the_mouse(monkeypatch):
    game, seen = arena.load_game("air_hockey"), {}

    def script(loop):
        def mallet():
            return loop._game_thread.games[0].frames[-1].scene.state.mallets[0]

        yield loop._choices
        yield "down"
        yield lambda: loop._step >= 3
        seen["keys"] = mallet().x, mallet().y
        yield "^down"
        yield tuple(loop._screen._board._to_pixel(loop._view._at(-0.1, -0.6)))
        yield lambda: loop._step >= 25
        seen["mouse"] = mallet().x, mallet().y

    def players(thread):
        return {"human": HumanPolicy(game, thread.ask), "bot": arena.load_player(game, "random")}

    run_window(monkeypatch, script, players, game, playing=True)
    assert seen["keys"][0] > 0.1
    assert seen["keys"][1] == -0.8
    assert seen["mouse"] == pytest.approx((-0.1, -0.6), abs=0.01)


def test_a_person_chooses_an_action_part_by_part(monkeypatch):
    game, offered = toys.lock(), []

    def script(loop):
        for key in ("1", "5"):
            yield lambda: loop._choices() not in ((), *offered)
            offered.append(loop._choices())
            yield key
        yield lambda: loop._counted

    def players(thread):
        return {"human": HumanPolicy(game, thread.ask)}

    (shown,) = run_window(monkeypatch, script, players, game, playing=True)
    assert (offered, shown.frames[-1].scores) == ([(0, 1), (3, 4, 5)], (1,))
