"""The match of gravitational waveforms, from binaries with aligned spins.

A set of waveforms is one of these:

- a table (a dictionary, a structured array, a data frame or an astropy table) with `mass1`, `mass2`
  and whatever other columns the command reads;
- a complex array of spectra from 0 Hz, one a row, which needs `delta_f`;
- a real array of time series, which needs `sample_rate`;
- the path of any file that the command reads.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Path
from ._keywords import documented
from ._result import Result
from ._waveforms import BINARY, given, read, split

__all__ = ["pairs", "place", "read_binaries", "snr", "verify", "waveform", "write_bank"]

_Range = tuple[float, float]
_CURVE = "A power spectral density: rows of a frequency and a density, a file, a table or a PyCBC series"
_NOISE = {
    "psd": f"{_CURVE}. The default is Advanced LIGO's in O4; arrays with none are taken as whitened",
    "asd": "The same, with its square root",
}


@documented("match pairs", **_NOISE)
def pairs(
    first: Any,
    second: Any,
    *,
    psd: Any = None,
    asd: Any = None,
    f_low: float | None = None,
    f_high: float | None = None,
    delta_f: float | None = None,
    sample_rate: float | None = None,
    approximant: str | None = None,
    template_approximant: str | None = None,
    signal_approximant: str | None = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `match`, `delay` and `phase` of each of the first with each of the second, as [first, second].

    `delay` is how many seconds later the second comes.
    """
    found = _native.match_pairs(*split(locals(), "first", "second"))
    return Result(zip(("match", "delay", "phase"), found, strict=True))


@documented("match verify", **_NOISE)
def verify(
    bank: Any,
    signals: Any,
    *,
    psd: Any = None,
    asd: Any = None,
    f_low: float | None = None,
    f_high: float | None = None,
    delta_f: float | None = None,
    sample_rate: float | None = None,
    approximant: str | None = None,
    template_approximant: str | None = None,
    signal_approximant: str | None = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Each signal's `fitting_factor`, its best `template` and its optimal SNR `sigma`.

    `template` is a row of the bank, or -1 if none shares a frequency with the signal. The cube of
    `effective_fitting_factor` is the share of sources that the bank keeps.
    """
    return Result(_native.match_verify(*split(locals(), "bank", "signals")))


@documented("match place", **_NOISE)
def place(
    mass1: _Range,
    mass2: _Range | None = None,
    spin: _Range | None = None,
    *,
    ns_spin: _Range | None = None,
    ns_bh_boundary_mass: float | None = None,
    total_mass: _Range | None = None,
    chirp_mass: _Range | None = None,
    mass_ratio: _Range | None = None,
    minimal_match: float = 0.97,
    convergence_threshold: float = 1000.0,
    seed: int = 0,
    seed_bank: Any = None,
    psd: Any = None,
    asd: Any = None,
    f_low: float | None = None,
    f_high: float | None = None,
    delta_f: float | None = None,
    approximant: str | None = None,
    template_approximant: str | None = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Array:
    """A bank for these ranges, as a structured array. It depends only on the arguments.

    `mass2` is as `mass1` by default. `spin` is of both bodies, and is 0 by default.
    """
    return np.array(_native.match_place(*split(locals(), "seed_bank")), BINARY)


@documented("match snr", psd=f"{_CURVE}. The default is the strain's own", asd=_NOISE["asd"])
def snr(
    strain: Any,
    bank: Any,
    *,
    sample_rate: float | None = None,
    start: float | None = None,
    end: float | None = None,
    psd: Any = None,
    asd: Any = None,
    f_low: float | None = None,
    f_high: float | None = None,
    approximant: str | None = None,
    template_approximant: str | None = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Filters strain, an array or a file, with each template.

    The result has each template's highest `snr`, with its `time` and `phase`; NaN for one that is too
    long for the strain. `best` has those of the loudest, and its `template`.
    """
    found = _native.match_snr(*split(locals(), "strain", "bank"))
    template, best = found["loudest"][0]
    columns = {key: np.array([own[key] if own else np.nan for own in found["triggers"]]) for key in best}
    return Result(columns, best=Result(best, template=template))


@documented("match pairs", delta_f="The step in frequency, in Hz", f_low="Where it starts, in Hz")
def waveform(
    binary: Any,
    *,
    delta_f: float,
    f_low: float = 20.0,
    approximant: str | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Array:
    """The spectrum of one binary's plus polarisation, from 0 Hz to where it ends.

    It is face on at 1 Mpc, unless it has a `distance` or an `inclination`.
    """
    return _native.match_waveform(*split(locals(), "binary"))


@documented("match verify")
def read_binaries(path: Path, *, approximant: str | None = None) -> Array:
    """The masses and spins in any file that the command reads, as a structured array."""
    found = read("bank", given("path", path), {"approximant": approximant})
    if isinstance(found, np.ndarray):
        return found
    raise ValueError(f"{path} must be a table of masses and spins")


def write_bank(path: Path, bank: Any) -> None:
    """Writes a table of binaries as PyCBC and sbank read it: in HDF5, or in XML if the name says so."""
    _native.write_bank(path, {"bank": given("bank", bank)}, {})
