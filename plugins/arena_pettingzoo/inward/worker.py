"""A worker process. It takes a line of JSON, answers with one, and ends when its input does."""

import json
import mmap
import os
import sys
from pathlib import Path
from typing import Any

from arena import explain


def serve() -> None:
    """Each order is a batch's number, a command and its arguments, and the batches to close."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what an environment prints must not be taken for an answer
    start = json.loads(sys.stdin.readline())
    sys.path[:] = start["path"]
    from arena_pettingzoo.inward.shard import Sessions, Shard
    from arena_pettingzoo.inward.source import Source
    from arena_pettingzoo.inward.tables import Arrays

    source = Source(**start["source"])
    sessions, shards = Sessions(source), dict[int, Shard]()

    def obey(batch: int, command: str, arguments: list[Any], closed: list[int]) -> None:
        for number in shards.keys() & closed:
            sessions.give_back(shards.pop(number))
        if command != "open":
            shards[batch].run(command, *arguments)
            return
        memory, slots, first, stride = arguments
        own = sessions.take(range(first, slots, stride))
        roster = own[first].roster()
        with Path(memory).open("r+b") as file:
            shards[batch] = Shard(
                source, roster, Arrays(roster, slots, mmap.mmap(file.fileno(), 0)), own
            )

    for line in sys.stdin:
        try:
            obey(*json.loads(line))
            failure = None
        except Exception as error:
            failure = explain(error)
        try:
            print(json.dumps(failure), file=answers)
        except OSError:  # the parent has gone
            os._exit(0)


if __name__ == "__main__":
    serve()
