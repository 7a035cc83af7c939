"""Frames a second in the window, redrawn in full each time, while two deep searches play."""

import time

import numpy as np

import arena
from arena.viewer.canvas import pygame
from arena.viewer.game_thread import GameThread
from arena.viewer.loop import ViewerLoop
from arena.viewer.playlists import Contestants, Playlist, play_batch
from arena.viewer.views import view_of

SECONDS = 5

if __name__ == "__main__":
    game = arena.load_game("connect4")
    view, flips, flip = view_of(game), [], pygame.display.flip

    def searchers(simulations):
        players = {name: arena.load_player(game, "mcts", simulations=simulations) for name in "ab"}
        return Playlist(name="connect4", game=game, contestants=lambda _: Contestants(players, {}))

    def counted_flip():
        flip()
        flips.append(time.perf_counter())
        over = flips[-1] - flips[0] > SECONDS
        pygame.event.post(pygame.event.Event(pygame.QUIT if over else pygame.USEREVENT))

    list(play_batch(searchers(10), view, 0, size=1, seed=0))  # compiles
    pygame.display.flip, playlist = counted_flip, searchers(300_000)
    ViewerLoop(
        playlist,
        view,
        GameThread(),
        lambda index: play_batch(playlist, view, index, size=1, seed=0),
    ).run()
    gaps = np.diff(flips)
    print(f"{1 / gaps.mean():.1f} frames/s; 99% within {np.quantile(gaps, 0.99) * 1e3:.0f} ms")
