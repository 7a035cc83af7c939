"""The host's time for a CUDA launch of four arrays and four numbers, with the driver replaced."""

import pytest

from arena import Kernel
from arena.arrays import gpu
from benchmarks.common import rate_of
from tests.cuda.test_launching import arguments_for, body, replace_driver

if __name__ == "__main__":
    launches = replace_driver(pytest.MonkeyPatch())
    kernel, arguments = Kernel(body), arguments_for(gpu())

    def launch():
        kernel(130, *arguments)
        launches.clear()
        return 1

    print(f"{1e6 / rate_of(launch, 3):.1f} microseconds a launch")
