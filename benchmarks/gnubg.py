"""GNU Backgammon as a player, through the Python that is built into it."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arena_games.backgammon.rules import DICE, ON_BAR, ROLL

# In a match to one point, as in Arena's game, there is no cube and a gammon counts for nothing.
SERVER = """
import gnubg, json, sys
for command in ("set player 0 human", "set display off", "new match 1"):
    gnubg.command(command)
for line in sys.stdin:
    board, dice = json.loads(line)
    gnubg.command("set dice %d %d" % tuple(dice))
    moves = gnubg.findbestmove(board, gnubg.cubeinfo(), dict(gnubg.evalcontext(), plies=0))
    print("=", json.dumps(moves), flush=True)
"""


@contextmanager
def gnu_backgammon():
    """Yield a player of `backgammon` that moves as GNU Backgammon's network does, at 0 plies."""
    planned = {}  # by position: the move. It chooses a whole turn, and is asked for each checker

    def key_of(own, other, left):
        return own.tobytes(), (other[:-1] > 1).tobytes(), left.tobytes()

    def plan(own, other, left):
        dice = np.repeat(np.arange(1, 7), left)[[0, -1]]
        print(json.dumps([[other.tolist(), own.tolist()], dice.tolist()]), file=program.stdin)
        answer = next(line for line in program.stdout if line.startswith("="))
        for start, end in np.reshape(json.loads(answer[1:]), (-1, 2)):
            is_last_off = not end and not own[start:].any()  # for which the larger die serves
            die = 1 + np.flatnonzero(left)[-1] if is_last_off else start - end
            planned[key_of(own, other, left)] = 6 * (start - 1) + die - 1
            own[start - 1] -= 1
            own[end - 1] += end > 0
            left[die - 1] -= 1

    def player(observation, mask):
        if mask[ROLL]:
            return ROLL
        points, flags = observation["points"].sum(axis=2, dtype=int), observation["flags"]
        own, other = np.r_[points[0], flags[ON_BAR]], np.r_[points[1, ::-1], flags[ON_BAR + 1]]
        if (key := key_of(own, other, left := flags[DICE : DICE + 6])) not in planned:
            plan(own, other, left)
        return planned[key]

    with TemporaryDirectory() as folder:
        Path(folder, "server.py").write_text(SERVER)
        command = ["gnubg", "--tty", "--quiet", "--no-rc", "--python", f"{folder}/server.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen(command, **pipes) as program:
            yield player
