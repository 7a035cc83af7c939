"""Jobs in other processes: the same league, whatever happens to them."""

import os
import signal
import sys
from pathlib import Path

import cloudpickle
import pytest

import arena
import arena_league
from arena.plugins.files import Bundle
from arena_league.executors.executor import Pool, RemoteWorker, WorkerLostError
from arena_league.executors.server import JobReply, JobRequest, JobServer, WorkerSetup
from arena_league.jobs import PlayJob, TrainJob
from arena_league.state import PolicyRef
from tests.league.runs import (
    RUN,
    children_of,
    contents,
    has_ended,
    in_namespaces,
    run,
    start,
    wait_for_round,
)
from tests.support import ROOT, TOYS, essence

COLLECTING = {"members.main.collectors": 2}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_give_the_same_league_though_one_is_killed_and_then_the_driver(cli):
    run("whole", 20, COLLECTING)
    command = *RUN, "--set=members.main.collectors=2", "--rounds=20", "--out=cut", "--workers=2"
    with start(*command) as driver:
        wait_for_round("cut", 2, driver)
        victim, survivor = children_of(driver.pid)
        os.kill(victim, signal.SIGKILL)
        wait_for_round("cut", arena_league.standings("cut").rounds + 3, driver)
        workers = children_of(driver.pid)
        driver.kill()
        assert f"(process {victim}, status -9). Trying again." in driver.communicate()[1]
    assert survivor in workers
    assert all(map(has_ended, workers))

    with start("league", "resume", "cut", "--workers=2") as driver:
        wait_for_round("cut", arena_league.standings("cut").rounds + 1, driver)
        workers = children_of(driver.pid)
        driver.terminate()
        assert "Traceback" not in driver.communicate()[1]
    assert (driver.returncode, len(workers)) == (130, 2)
    assert all(map(has_ended, workers))
    cli("league", "resume", "cut")
    assert contents("cut") == contents("whole")


@pytest.mark.slow
def test_a_plugin_file_reaches_the_workers_and_their_faults_come_back(cli):
    Path("own.py").write_text(
        TOYS.read_text()
        + "\nimport os, sys\nif 'serve()' in ' '.join(sys.orig_argv): print('noise')\n"
        + "assert os.path.exists(__file__ + '.data')\n"
    )
    Path("own.py.data").touch()
    command = "--plugin", "own.py", "league", "run", "pile", "--rounds=2", "--set=threads=1"
    settings = "--set=agent=dunce", "--set=evaluation.exploitability=false"
    settings += tuple(
        f"--set=members.{n}.steps=136" for n in ("main", "main_exploiter", "league_exploiter")
    )
    alone, spread = (cli.json(*command, *settings, *more) for more in ((), ("--workers=2",)))
    assert essence(alone) == essence(spread)
    assert "--workers must be 1 to" in cli.error(*command, "--workers=0")


def test_a_worker_that_cannot_see_a_plugin_file_runs_the_copy_that_it_is_sent():
    lost = Path("/nowhere/toys.py")
    setup = WorkerSetup(
        game="pile",
        threads=1,
        device="cpu",
        plugins=[lost],
        bundles=[Bundle(lost, lost, {Path(lost.name): TOYS.read_bytes()})],
        interpret=False,
        objects=cloudpickle.dumps([]),
    )
    play = PlayJob(players={"a": PolicyRef(bot="random")}, pairings=[[("a",) * 3]], games=4, seed=0)
    reply = JobServer().answer(JobRequest(job=play, setup=setup, blobs={}, evict=[]))
    assert sum(result.games for result in reply.output) == 4


@pytest.mark.slow
def test_collectors_teach_as_the_learners_own_games_do():
    agent = {"name": "alphazero", "width": 32, "num_envs": 64, "rollout": 512, "minibatch": 128}
    changes = {"members.main.agent": agent, "members.main.steps": 4096, "schedule_rounds": 5}
    table = run("run", 5, COLLECTING | changes | {"best": "latest"})
    assert table.steps == 5 * (4096 + 512 + 512)
    assert arena.match("tictactoe", ["run,simulations=0", "random"]).players[0].score > 0.8


class Scripted(RemoteWorker):
    """Notes its requests, and is lost at those whose seeds it is told."""

    def __init__(self, requests, fatal=()):
        super().__init__()
        self.requests, self.fatal = requests, fatal

    def ask(self, request):
        self.requests.append(request)
        if request.job.seed in self.fatal:
            raise WorkerLostError("gone")
        return JobReply(
            output=request.job.seed, fault="its own fault" if request.job.seed < 0 else None
        )

    def stop(self):
        pass


def job(seed, *snapshots):
    players = {digest: PolicyRef(snapshot=digest) for digest in snapshots}
    return TrainJob(name="a", agent={}, first_seed=0, seed=seed, opponents=players, checkpoint="c")


def test_snapshots_travel_once_and_are_forgotten_when_space_runs_out(monkeypatch):
    monkeypatch.setattr("arena_league.executors.executor.CACHE_BYTES", 20)
    requests = []
    executor = Pool(lambda: Scripted(requests), 1, "setup", lambda kind, digest: bytes(10))
    assert executor.run([job(0, "x", "y"), job(1, "y", "x"), job(2, "x", "z"), job(3, "y")]) == [
        0,
        1,
        2,
        3,
    ]
    executor.close()
    assert [[digest for _, digest in request.blobs] for request in requests] == [
        ["c", "x", "y"],
        ["c"],
        ["c", "z"],
        ["c", "y"],
    ]
    assert [request.setup for request in requests] == ["setup", None, None, None]
    assert requests[2].evict == [("checkpoint", "c"), ("snapshot", "y")]


@pytest.mark.parametrize(
    ("seed", "workers", "message", "tries"),
    [
        (7, 9, "3 workers in a row were lost in training 'a'", 3),
        (7, 2, "No worker is left", 2),
        (-1, 9, "its own fault", 1),
    ],
)
def test_retries_end(seed, workers, message, tries):
    requests = []
    remotes = iter([Scripted(requests, fatal=[7]) for _ in range(workers)])
    executor = Pool(lambda: next(remotes, None), 1, None, lambda *_: b"?")
    with pytest.raises(arena.ArenaError, match=message):
        executor.run([job(seed)])
    executor.close()
    assert len(requests) == tries


@pytest.mark.slow
def test_ray(tmp_path):
    pytest.importorskip("ray")
    script = 'ip link set lo up; cd "$1"; PYTHONPATH="$2" "$3" -m tests.league.on_ray'
    if not (done := in_namespaces("n", script, tmp_path, ROOT, sys.executable)):
        pytest.skip("needs a network namespace, so that Ray reaches nothing but itself")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]
