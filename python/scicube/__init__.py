"""Scientific searches on CPU, CUDA and wgpu.

The modules `bls`, `lsp`, `match`, `ot` and `mie` each do one job. Their functions take `device`
("auto", "cpu", "cuda[:N]" or "wgpu[:N]") and `precision` ("f32" or "f64"; by default f64 where the
device has it). Bad input raises `ValueError` or `TypeError`, and a failed device `RuntimeError`.

`scicube.astropy` and `scicube.pycbc` have those packages' interfaces, and `scicube.dask` spreads
surveys over a cluster.
"""

from typing import Any

from . import _native, bls, lsp, match, mie, ot
from ._curves import LightCurve, read_light_curves
from ._result import Result

__all__ = [
    "LightCurve",
    "Result",
    "algorithms",
    "bls",
    "devices",
    "limit_threads",
    "lsp",
    "match",
    "mie",
    "ot",
    "read_light_curves",
    "run",
    "sample",
]
__version__ = _native.VERSION


def devices() -> list[Result]:
    """Each device that opens, the preferred first: its `name`, `kind`, `number`, `precisions` and `is_software`."""
    return [Result(device) for device in _native.devices()]


def limit_threads(count: int) -> None:
    """Works on at most this many cores. It must come before the first computation.

    The default is what a cluster's scheduler gave, or `OMP_NUM_THREADS`, or all cores.
    """
    _native.limit_threads(count)


def algorithms() -> list[Result]:
    """The `name`, `summary` and `precisions` of each algorithm that `run` takes, and whether it `is_batch`."""
    return [Result(algorithm) for algorithm in _native.algorithms()]


def sample(name: str, *, size: str = "tiny", seed: int = 0) -> dict[str, Any]:
    """A simulated case of an algorithm, to edit and give to `run`: its `params`, `setup` and `input`.

    `size` is "tiny", "small", "medium" or "large".
    """
    return _native.sample(name, size=size, seed=seed)


def run(name: str, case: dict[str, Any], *, device: str = "auto", precision: str | None = None) -> Any:
    """The output of any algorithm for a case, as dictionaries and lists.

    The case's lists may be arrays. A key that the algorithm does not know is an error.
    """
    return _native.run(name, case, device=device, precision=precision)
