"""The match of gravitational waveforms from compact binaries.

A set of waveforms is one of these:

- a table (a dictionary, a structured array, a data frame or an astropy table) with `mass1`, `mass2`
  and whatever other columns the command reads;
- a complex array of spectra from 0 Hz, one a row, which needs `delta_f`;
- a real array of time series, which needs `sample_rate`;
- the path of any file that the command reads.

An approximant is the name of a model, or a function such as PyCBC's `get_fd_waveform`. That is called
with the keywords that it takes of a row's columns, `f_lower`, `delta_f`, `f_low` and `f_high`. It returns
a spectrum from 0 Hz, or the two polarisations.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Path, is_path
from ._keywords import documented
from ._result import Result, wrap
from ._waveforms import BINARY, given, read, split

__all__ = ["pairs", "place", "read_binaries", "snr", "verify", "waveform", "write_bank"]

_Range = tuple[float, float]
_Model = str | Callable[..., Any] | None
_CURVE = "A power spectral density: rows of a frequency and a density, a file, a table or a PyCBC series"
_NOISE = {
    "psd": f"{_CURVE}. The default is Advanced LIGO's in O4; arrays with none are taken as whitened",
    "asd": "The same, with its square root",
}


class Bank(np.ndarray[Any, Any]):
    """Templates, with the `report` of their placement."""

    report: Result | None = None


@documented("match pairs", **_NOISE)
def pairs(
    first: Any,
    second: Any,
    *,
    rowwise: bool = False,
    psd: Any = None,
    asd: Any = None,
    f_low: float | None = None,
    f_high: float | None = None,
    delta_f: float | None = None,
    sample_rate: float | None = None,
    approximant: _Model = None,
    template_approximant: _Model = None,
    signal_approximant: _Model = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `match`, `delay` and `phase` of each of the first with each of the second, as [first, second].

    `delay` is how many seconds later the second comes. They are NaN for a waveform that could not be made,
    and `first_status` and `second_status` say why. With `rowwise` they are flat, beside one `status`.
    """
    found, (firsts, seconds) = _native.match_pairs(*split(locals(), "first", "second"))
    parts = dict(zip(("match", "delay", "phase"), found, strict=True))
    if not rowwise:
        return Result(parts, first_status=list(firsts), second_status=list(seconds))
    statuses = [other if own == "ok" else own for own, other in zip(firsts, seconds, strict=True)]
    return Result({name: part[:, 0] for name, part in parts.items()}, status=statuses)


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
    approximant: _Model = None,
    template_approximant: _Model = None,
    signal_approximant: _Model = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Each signal's `fitting_factor`, its best `template` and its optimal SNR `sigma`.

    `template` is a row of the bank, or -1 if none shares a frequency with the signal or it could not be made;
    its `status` then says why. The cube of `effective_fitting_factor` is the share of sources that the bank keeps.
    """
    return Result(_native.match_verify(*split(locals(), "bank", "signals")))


@documented(
    "match place",
    **_NOISE,
    nudge="Whether to move templates to where they cover the most, which gives a smaller bank",
    max_proposals="Stop after the batch that passes this many",
)
def place(
    mass1: _Range | None = None,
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
    proposals: Any = None,
    max_proposals: int | None = None,
    nudge: bool = True,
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
) -> Bank:
    """A bank for these ranges, as a structured array. It depends only on the arguments.

    `mass2` is as `mass1` by default. `spin` is of both bodies, and is 0 by default. The bank's `report`
    has the `proposals` tried, whether it `converged`, and its `coverage` of fresh signals.
    """
    rows, report = _native.match_place(*split(locals(), "seed_bank", "proposals"))
    bank = np.array(rows, BINARY).view(Bank)
    bank.report = wrap(report)
    return bank


@documented(
    "match snr",
    psd=f"{_CURVE}. The default is the strain's own",
    asd=_NOISE["asd"],
    delta_f="The step of templates that are spectra, in Hz",
    gate="Whether to remove loud glitches",
)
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
    delta_f: float | None = None,
    gate: bool = True,
    gate_threshold: float = 50.0,
    chisq_bins: int = 16,
    snr_threshold: float = 6.5,
    approximant: _Model = None,
    template_approximant: _Model = None,
    skip_columns: Sequence[str] = (),
    maximum: str | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Filters strain, an array or a file or a list of files, with each template.

    The result has the `snr`, `time`, `phase`, `reduced_chisq` and `reweighted_snr` of each template's best
    trigger, by the last; NaN for one that is outside the band. `best` has those of the best of all, and its
    `template`; `events` has the same for each that passes `snr_threshold`. `searched` and `gates` are spans of time.
    """
    options = {name: value for name, value in locals().items() if name != "strain"}
    parts = strain if isinstance(strain, list | tuple) and all(map(is_path, strain)) else [strain]
    sets, options = split(options, "bank")
    found = _native.match_snr(sets | {"strain": [{"strain": given("strain", own)} for own in parts]}, options)
    keys = [key for key in found["best"] if key != "template"]
    columns = {key: np.array([own[key] if own else np.nan for own in found["triggers"]]) for key in keys}
    spans = {key: np.reshape(found[key], (-1, 2)) for key in ("searched", "gates")}
    return Result(
        columns | spans, best=Result(found["best"]), events=[Result(own) for own in found["events"]]
    )


@documented("match pairs", delta_f="The step in frequency, in Hz", f_low="Where it starts, in Hz")
def waveform(
    binary: Any,
    *,
    delta_f: float,
    f_low: float = 20.0,
    approximant: _Model = None,
    device: str = "auto",
    precision: str | None = None,
) -> Array:
    """The spectrum of one binary's plus polarisation, from 0 Hz to where it ends.

    It is face on at 1 Mpc, unless it has a `distance`, an `inclination` or a `polarization`.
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
