"""What `arena doctor` reports: versions, plugins, threads, GPU, display and kernel cache."""

import platform
import tempfile
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any

from joblib import cpu_count

from arena.errors import explain
from arena.plugins.hooks import API_VERSION
from arena.plugins.registry import registry

PACKAGES = (
    *("arena-league", "numpy", "numba", "torch", "pettingzoo", "gymnasium"),
    *("pygame-ce", "pygame", "numba-cuda", "open_spiel", "mpe2"),
)


def check_installation() -> dict[str, Any]:
    """Return a report of the installation, with a list of `problems` that each name a remedy."""
    installed, versions = registry(), {name: _version(name) for name in PACKAGES}
    problems = [
        f"Plugin '{name}' failed to load: {why}" for name, why in installed.failures.items()
    ]
    if versions["pygame"]:
        problems.append(
            "pygame is installed over pygame-ce, and they share one folder. Run: "
            "pip uninstall -y pygame pygame-ce && pip install pygame-ce"
        )
    report = {
        "versions": {"python": platform.python_version(), "plugin API": API_VERSION}
        | {name: number for name, number in versions.items() if number},
        "plugins": installed.plugins,
    }
    probes = {"threads": _threads, "gpu": _gpu, "display": _display, "cache": _cache}
    for name, probe in probes.items():
        try:
            report[name] = probe(problems)
        except Exception as error:  # this is run when things are broken, so it must not fail
            report[name] = "unknown"
            problems.append(f"Cannot check the {name}: {explain(error)}")
    return report | {"problems": problems}


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _threads(problems: list[str]) -> Any:
    import torch

    from arena.engine.cpu import current_threads, threading_layer

    counts = {"cores": cpu_count(), "kernels": current_threads(), "torch": torch.get_num_threads()}
    return counts | {"layer": threading_layer()}


def _gpu(problems: list[str]) -> Any:
    import torch

    from arena.engine.devices import first_launch_fails, missing_for_gpu

    names = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return {
        "devices": names,
        "torch_has_cuda": bool(torch.version.cuda),
        "compiler": bool(find_spec("numba_cuda")),
        "obstacle": missing_for_gpu() or first_launch_fails() or None,
    }


def _display(problems: list[str]) -> Any:
    from arena.viewer.canvas import display_driver

    return display_driver()


def _cache(problems: list[str]) -> Any:
    from arena.engine.cache import cache_folder

    folder, writable = cache_folder(), True
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        writable = False
        problems.append(
            f"The kernel cache in {folder} cannot be written ({error.strerror}), so every start "
            "compiles. Set ARENA_CACHE_DIR to another folder."
        )
    sizes = [path.stat().st_size for path in folder.glob("*")]
    return {"folder": str(folder), "writable": writable, "kernels": len(sizes), "bytes": sum(sizes)}
