"""Recording games as a GIF or an MP4. Neither needs a display."""

import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from arena.contracts.view import View
from arena.errors import ArenaError
from arena.formats.writing import PARTIAL
from arena.viewer.canvas import pixels_of, pygame
from arena.viewer.loop import pace_of, result_steps
from arena.viewer.playlists import GameFrames, Playlist
from arena.viewer.screen import Screen, ScreenState
from arena.viewer.text import points_earned

SIZE = 884, 578
MAX_GIF_FRAMES = 1500  # they are all held in memory

Pictures = Iterator[tuple[Image.Image, int]]  # each with how long it is shown, in steps


def check_recordable(path: Path) -> None:
    """Raise an error if a recording could not be written there, before any game is played."""
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise ArenaError(f"A recording is a .gif or an .mp4 file, not {path}.")
    if path.suffix.lower() == ".mp4" and not shutil.which("ffmpeg"):
        raise ArenaError("An MP4 needs ffmpeg, which is not installed. Record a .gif instead.")
    if not os.path.isdir(path.parent):
        raise ArenaError(f"Cannot write {path}: there is no folder {path.parent}.")


def record(path: Path, playlist: Playlist, view: View, batches: Iterable[list[GameFrames]]) -> None:
    """Write finished games to a file, which appears only once it is complete."""
    partial_path = path.with_name(path.name + PARTIAL)
    write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
    try:
        partial_path.unlink(missing_ok=True)  # it may be a link, which writing would follow
        write(partial_path, _pictures(playlist, view, batches), pace_of(playlist, view))
        partial_path.replace(path)
    except OSError as error:
        raise ArenaError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial_path.unlink(missing_ok=True)


def _pictures(playlist: Playlist, view: View, batches: Iterable[list[GameFrames]]) -> Pictures:
    """Yield a picture for each step of each batch."""
    screen, surface, points = Screen(playlist.game, view), pygame.Surface(SIZE), Counter[str]()
    hold = result_steps(pace_of(playlist, view))
    for games in batches:
        leaderboard = playlist.table() if playlist.table else None
        length = max(len(shown.frames) for shown in games)
        for step in range(length):
            just_ended = [shown for shown in games if len(shown.frames) == step + 1]
            points.update(points_earned(playlist.game, just_ended))
            state = ScreenState(
                games=games,
                step=step,
                points=points,
                leaderboard=leaderboard,
                notice=f"step {step}",
            )
            screen.draw(surface, state)
            yield Image.fromarray(pixels_of(surface)), hold if step == length - 1 else 1


def _write_gif(path: Path, pictures: Pictures, pace: float) -> None:
    frames, durations = list[Image.Image](), list[float]()
    for picture, steps in pictures:
        if len(frames) == MAX_GIF_FRAMES:
            raise ArenaError(f"A GIF holds up to {MAX_GIF_FRAMES:,} steps. Record an .mp4 instead.")
        frames.append(picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE))
        durations.append(1000 * steps / pace)
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _write_mp4(path: Path, pictures: Pictures, pace: float) -> None:
    raw = f"-f rawvideo -pix_fmt rgb24 -s {SIZE[0]}x{SIZE[1]} -r {pace} -i -"
    command = f"ffmpeg -y -loglevel fatal {raw} -r 30 -pix_fmt yuv420p -f mp4".split()
    with subprocess.Popen([*command, f"file:{path}"], stdin=subprocess.PIPE, bufsize=0) as encoder:
        assert encoder.stdin
        for picture, steps in pictures:
            try:
                encoder.stdin.write(picture.tobytes() * steps)
            except OSError:  # it has ended; Windows does not call that a broken pipe
                break
    if encoder.returncode:
        raise ArenaError(f"ffmpeg failed with status {encoder.returncode}. Record a .gif instead.")
