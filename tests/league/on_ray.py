"""A real Ray head with two worker nodes. Run by test_workers.py, where only loopback exists."""

import os
import socket
import tempfile
import time
from pathlib import Path

assert [name for _, name in socket.if_nameindex() if name[:2] in ("et", "en", "wl")] == []
HOME = tempfile.TemporaryDirectory(prefix="ray")  # short, since sockets' paths are limited
Path(HOME.name, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
os.environ |= {
    "HOME": HOME.name,
    "RAY_TMPDIR": HOME.name,
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def refusal(cli, *arguments):
    began = time.monotonic()
    message = cli.error(*arguments)
    assert time.monotonic() - began < 20
    return message


def main():
    from ray.cluster_utils import Cluster

    from tests.conftest import Cli
    from tests.league.runs import RUN, contents, start, wait_for_round
    from tests.support import TOYS

    cli = Cli()
    anchor = ["--set=members.own.kind=anchor", "--set=members.own.player=always,action=0"]
    command = "--plugin", str(TOYS), *RUN, "--set=game=rps", *anchor, "--rounds=12"
    cli(*command, "--out=whole")
    assert "Nothing answers at 127.0.0.1:1" in refusal(cli, *RUN, "--ray=127.0.0.1:1")

    small = {"object_store_memory": 80 << 20}
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    try:
        nodes = [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
        cluster.wait_for_nodes()
        ray = f"--ray={cluster.address}"
        message = refusal(cli, *RUN, ray, "--workers=8", "--set=gpus=1")
        assert "room for 0 workers of 1 CPUs and 1 GPUs, and this needs 8" in message, message
        assert "It has 2 CPUs and 0 GPUs" in message
        assert not Path("runs").exists()

        with start(*command, "--out=spread", ray) as driver:
            wait_for_round("spread", 2, driver)
            cluster.remove_node(nodes[0], allow_graceful=False)
            messages = driver.communicate()[1]
        assert driver.returncode == 0, messages
        assert "in 2 workers on Ray" in messages
        assert "A worker was lost" in messages, messages
        assert contents("spread") == contents("whole")

        sweep = "--plugin", str(TOYS), "sweep", *command[4:], "--seeds=1", "--games=4"
        cli(*sweep, "--out=sweep", ray)
        assert contents("sweep/default/seed-0") == contents("whole")
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    with HOME:
        main()
