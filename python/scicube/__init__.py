"""Scientific searches on CPU, CUDA and wgpu.

The modules `bls`, `lsp`, `match`, `ot` and `mie` each do one job. Their functions take `device`
("auto", "cpu", "cuda[:N]" or "wgpu[:N]") and `precision` ("f32" or "f64"; by default f64 where the
device has it). Bad input raises `ValueError` or `TypeError`, and a failed device `RuntimeError`.

`scicube.astropy` and `scicube.pycbc` have those packages' interfaces, and `scicube.dask` spreads
surveys over a cluster.
"""

from . import _native, bls, lsp, match, mie, ot
from ._curves import LightCurve, read_light_curves
from ._result import Result

__all__ = [
    "LightCurve",
    "Result",
    "bls",
    "devices",
    "limit_threads",
    "lsp",
    "match",
    "mie",
    "ot",
    "read_light_curves",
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
