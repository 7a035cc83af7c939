"""Workers as local processes, which talk over their standard streams and end with their parent.

Requests and replies are pickled for the pipe between these processes. None is ever stored.
"""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from arena.garbage import collect_rarely
from arena_league.executors.executor import RemoteWorker, WorkerLostError
from arena_league.executors.server import JobReply, JobRequest, JobServer

EXIT_SECONDS = 3


class Process(RemoteWorker):
    """A worker in a new interpreter. It is not a fork, since thread runtimes do not survive one."""

    def __init__(self, threads: int, *, oversubscribed: bool) -> None:
        """Start the process. If the cores are `oversubscribed`, idle threads sleep, not spin."""
        super().__init__()
        self._idle = False  # whether it has answered, and waits for another request
        variables = {"OMP_NUM_THREADS": str(threads), "PYTHONPATH": os.pathsep.join(sys.path)}
        if oversubscribed:
            variables["OMP_WAIT_POLICY"] = "passive"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables,
        )

    def ask(self, request: JobRequest) -> JobReply:
        process = self._process
        assert process.stdin
        assert process.stdout
        self._idle = False
        try:
            pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            reply: JobReply = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self.stop()
            raise WorkerLostError(f"process {process.pid}, status {process.returncode}") from error
        self._idle = True
        return reply

    def stop(self) -> None:
        if self._idle and self._process.stdin:  # let it close its environments
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(EXIT_SECONDS)
        self._process.kill()
        self._process.wait()
        for stream in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                stream.close()


def serve() -> None:
    """Answer requests from standard input until the driver closes it. A worker's entry point."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver decides what Ctrl-C stops
    collect_rarely()
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a plugin's print cannot get among the replies
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: queue.SimpleQueue[JobRequest] = queue.SimpleQueue()
    working = threading.Lock()
    threading.Thread(target=_listen, args=(incoming, requests, working), daemon=True).start()
    server = JobServer()
    while True:
        request = requests.get()
        with working:
            reply = server.answer(request)
        try:
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except OSError:  # the driver has gone
            break
    os._exit(0)


def _listen(
    incoming: IO[bytes], requests: "queue.SimpleQueue[JobRequest]", working: threading.Lock
) -> None:
    """Queue requests until the pipe closes, however the driver ends; then exit, even in mid-job."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        if working.acquire(blocking=False):
            atexit._run_exitfuncs()  # a full exit would also unload torch, which is slow
        os._exit(0)
