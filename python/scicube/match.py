"""The match of gravitational waveforms, from binaries with aligned spins.

A set of waveforms is one of these:

- a table (a dictionary, a structured array, a data frame or an astropy table) with `mass1`, `mass2`
  and whatever other columns the command reads;
- a complex array of spectra from 0 Hz, one a row, which needs `delta_f`;
- a real array of time series, which needs `sample_rate`;
- the path of any file that the command reads.

The options of `pairs`, `verify` and `place`:

- `psd` or `asd`: rows of a frequency and a density, a file, or a PyCBC series. The default is
  Advanced LIGO's noise in O4; arrays with none are taken as whitened.
- `f_low`, `f_high`: 20 and 1024 Hz by default, or wider where the binaries need it; for whitened
  arrays, all their bins.
- `delta_f`: by default, fine enough for the longest signal.
- `approximant`: "IMRPhenomD" or "TaylorF2", for rows that name none. `template_approximant` and
  `signal_approximant` override the rows of the first set and of the second.
- `skip_columns`: columns of binaries to ignore.
- `maximum`: "continuous" (the default), "grid", "parabola" or "sbank".
- `exhaustive`: whether to match every pair in full, with no screen.
- `sample_rate`, `device` and `precision`.
"""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Path, tuples
from ._result import Result
from ._waveforms import BINARY, F_HIGH, F_LOW, binaries, compare, noise, take

__all__ = ["pairs", "place", "read_binaries", "snr", "verify", "waveform", "write_bank"]

_Range = tuple[float, float]


def pairs(first: Any, second: Any, **options: Any) -> Result:
    """The `match`, `delay` and `phase` of each of the first with each of the second, as [first, second].

    `delay` is how many seconds later the second comes.
    """
    band, sets = compare({"first": first, "second": second}, **options)
    return Result(zip(("match", "delay", "phase"), band._native_plan.pairs(sets), strict=True))


def verify(bank: Any, signals: Any, **options: Any) -> Result:
    """Each signal's `fitting_factor`, its best `template` and its optimal SNR `sigma`.

    `template` is a row of the bank, or -1 if none shares a frequency with the signal. The cube of
    `effective_fitting_factor` is the share of sources that the bank keeps.
    """
    band, sets = compare({"bank": bank, "signals": signals}, **options)
    return Result(band._native_plan.verify(sets))


def place(
    mass1: _Range,
    mass2: _Range | None = None,
    spin: _Range = (0.0, 0.0),
    *,
    minimal_match: float = 0.97,
    convergence_threshold: float = 1000.0,
    seed: int = 0,
    seed_bank: Any = None,
    total_mass: _Range | None = None,
    chirp_mass: _Range | None = None,
    mass_ratio: _Range | None = None,
    **options: Any,
) -> Array:
    """A bank for these ranges, as a structured array. It depends only on the arguments.

    Placement stops when the last ten templates took `convergence_threshold` proposals each.
    """
    ranges = {
        "mass1": tuples("mass1", mass1, 2),
        "mass2": tuples("mass2", mass1 if mass2 is None else mass2, 2),
    }
    band, sets = compare(
        {"the lightest binary": {name: ends.min() for name, ends in ranges.items()}}, **options
    )
    model = options.get("approximant")
    asked: dict[str, Any] = dict(
        ranges,
        spin=spin,
        total_mass=total_mass,
        chirp_mass=chirp_mass,
        mass_ratio=mass_ratio,
        minimal_match=minimal_match,
        convergence_threshold=convergence_threshold,
        seed=seed,
        approximant=str(sets["the lightest binary"]["approximant"][0]),
        seed_bank=[] if seed_bank is None else binaries("seed_bank", seed_bank, model),
    )
    bank = np.array(band._native_plan.place(asked), BINARY)
    bank["f_lower"] = np.maximum(bank["f_lower"], band.options["f_low"])
    return bank


def snr(
    strain: Any,
    bank: Any,
    *,
    sample_rate: float | None = None,
    psd: Any = None,
    asd: Any = None,
    f_low: float | None = None,
    f_high: float = F_HIGH,
    approximant: str | None = None,
    maximum: str = "grid",
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Filters strain, an array or a file, with each template. By default the noise is the strain's own.

    The result has each template's highest `snr`, with its `time` and `phase`; NaN for one that is too
    long for the strain. `best` has those of the loudest, and its `template`.
    """
    given = take("strain", strain, None)
    rate = given.settle("strain", "sample_rate", sample_rate)
    if given.kind != "series" or len(given.rows) != 1 or rate is None:
        raise ValueError("strain must be one real time series, with a sample_rate")
    curves, templates = noise(psd, asd), binaries("bank", bank, approximant)
    band = dict(
        curves, binaries=templates, whitened=True, f_low=f_low, f_high=f_high, delta_f=None, seconds=None
    )
    f_low, _, _ = _native.match_band(band)
    asked = dict(
        curves,
        strain=given.rows[0],
        sample_rate=rate,
        start=given.start,
        bank=templates,
        f_low=f_low,
        f_high=f_high,
        maximum=maximum,
        device=device,
        precision=precision,
    )
    triggers = _native.match_snr(asked)
    if not any(triggers):
        raise ValueError("every template is too long for the strain, or outside the band")
    found = Result(
        {key: np.array([own[key] if own else np.nan for own in triggers]) for key in ("snr", "time", "phase")}
    )
    loudest = int(np.nanargmax(found.snr))
    found.best = Result(triggers[loudest] or {}, template=loudest)
    return found


def waveform(
    binary: Any,
    *,
    delta_f: float,
    f_low: float = F_LOW,
    approximant: str | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Array:
    """The spectrum of one binary's plus polarisation, from 0 Hz to where it ends.

    It is face on at 1 Mpc, unless it has a `distance` or an `inclination`.
    """
    rows = binaries("binary", binary, approximant)
    if len(rows) != 1:
        raise ValueError(f"binary holds {len(rows)} binaries: give one")
    return _native.match_waveform(
        {"binary": rows, "f_low": f_low, "delta_f": delta_f, "device": device, "precision": precision}
    )


def read_binaries(path: Path, *, approximant: str | None = None) -> Array:
    """The masses and spins in any file that the command reads, as a structured array."""
    return binaries(str(path), path, approximant)


def write_bank(path: Path, bank: Any) -> None:
    """Writes a table of binaries as PyCBC and sbank read it: in HDF5, or in XML if the name says so."""
    _native.write_bank(path, {"bank": binaries("bank", bank, None)})
