"""Sets of waveforms, and the band in which two sets meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, is_path, numbers, tuples
from ._tables import is_table, source
from ._warm import Warm

F_LOW, F_HIGH = 20.0, 1024.0
BINARY = np.dtype(
    [
        *((name, float) for name in ("mass1", "mass2", "spin1z", "spin2z", "lambda1", "lambda2", "f_lower")),
        ("approximant", "U40"),
        *((name, float) for name in ("f_final", "distance", "inclination")),
    ]
)


@dataclass
class Given:
    """Binaries as a structured array; or rows of spectra, or of time series, with what their file says."""

    rows: Array
    delta_f: float | None = None
    sample_rate: float | None = None
    start: float = 0.0

    @property
    def kind(self) -> str:
        return {"V": "binaries", "c": "spectra", "f": "series"}[self.rows.dtype.kind]

    def settle(self, name: str, key: str, asked: float | None) -> float | None:
        """Its own `delta_f` or `sample_rate`, or else the one asked for."""
        own: float | None = getattr(self, key)
        if own is not None and asked is not None and abs(own - asked) > 1e-9 * own:
            raise ValueError(f"{name}: its {key} is {own}, not {asked}")
        return asked if asked is not None else own


def take(
    name: str,
    given: Any,
    approximant: str | None,
    forced: str | None = None,
    skip_columns: Sequence[str] = (),
) -> Given:
    if is_path(given) or is_table(given):
        options = {"approximant": approximant, "forced": forced, "skip_columns": list(skip_columns)}
        try:
            read = _native.read_waveforms(source(given), options)
        except ValueError as fault:
            raise ValueError(str(fault) if str(fault).startswith(name) else f"{name}: {fault}") from None
        return (
            Given(read.pop("arrays"), **read) if "arrays" in read else Given(np.array(read["rows"], BINARY))
        )
    if np.iscomplexobj(given):
        return Given(numbers(name, given, 2, complex), delta_f=getattr(given, "delta_f", None))
    rate, start = getattr(given, "sample_rate", None), float(getattr(given, "start_time", 0.0))
    return Given(numbers(name, given, 2), sample_rate=rate, start=start)


def binaries(name: str, given: Any, approximant: str | None) -> Array:
    taken = take(name, given, approximant)
    if taken.kind != "binaries":
        raise ValueError(f"{name} must be a table of masses and spins")
    return taken.rows


def noise(psd: Any, asd: Any) -> dict[str, Array | None]:
    """Each as frequencies and densities in turn."""

    def rows(name: str, given: Any) -> Array | None:
        if given is None:
            return None
        if is_path(given) or is_table(given):
            given = _native.read_noise(source(given))
        elif hasattr(given, "delta_f"):
            given = np.column_stack([given.delta_f * np.arange(len(given)), np.asarray(given)])
        return tuples(name, given, 2).ravel()

    if psd is not None and asd is not None:
        raise ValueError("give psd or asd, not both")
    return {"psd": rows("psd", psd), "asd": rows("asd", asd)}


class Band(Warm):
    """The settled options of a comparison."""

    def __init__(self, **options: Any) -> None:
        self.options = options

    @cached_property
    def _native_plan(self) -> _native.MatchPlan:
        return _native.MatchPlan(self.options)


def compare(
    sets: dict[str, Any],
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
    maximum: str = "continuous",
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> tuple[Band, dict[str, Array]]:
    """The band for the templates and the signals, and each set as binaries or as spectra on its grid."""
    forced = dict(zip(sets, (template_approximant, signal_approximant), strict=False))
    taken = {name: take(name, given, approximant, forced[name], skip_columns) for name, given in sets.items()}
    rates = {}
    for name, own in taken.items():
        if own.kind == "spectra":
            delta_f = own.settle(name, "delta_f", delta_f)
        elif own.kind == "series":
            rate = own.settle(name, "sample_rate", sample_rate)
            if rate is None or not 0 < rate < np.inf:
                raise ValueError(
                    f"{name} is real, so it holds time series, which need a positive sample_rate"
                )
            rates[name] = rate
    rows = {name: own.rows for name, own in taken.items()}
    if delta_f is None and any(own.kind == "spectra" for own in taken.values()):
        raise ValueError("spectra need delta_f")
    if delta_f is not None and not 0 < delta_f < np.inf:
        raise ValueError("delta_f must be positive and finite")
    tables = [own for own in rows.values() if own.ndim == 1]
    curves = noise(psd, asd)
    whitened = len(tables) < len(rows) and psd is None and asd is None
    if whitened and tables:
        raise ValueError(
            "arrays can be compared with masses and spins only under a noise curve: give psd or asd"
        )
    lengths = (max(2, -(-rows[name].shape[1] // 2) * 2) / rate for name, rate in rates.items())
    asked: dict[str, Any] = {
        "binaries": np.concatenate(tables) if tables else [],
        "seconds": max(lengths, default=None),
        "whitened": whitened,
        "f_low": 0.0 if whitened and f_low is None else f_low,
        "f_high": f_high,
        "delta_f": delta_f,
    }
    f_low, usual_end, delta_f = _native.match_band(asked | curves)
    for name, rate in rates.items():
        length = round(rate / delta_f) if delta_f else 0
        if length < rows[name].shape[1] or abs(length - rate / delta_f) > 1e-6:
            raise ValueError(f"{name}: no padding of its rows gives a step of {delta_f} Hz")
        rows[name] = _native.match_spectra({"series": rows[name], "sample_rate": rate, "length": length})
    bins = [own.shape[1] for own in rows.values() if own.ndim == 2]
    f_high = (max(bins) - 1) * delta_f if bins and f_high is None else usual_end
    band = Band(
        **curves,
        whitened=whitened,
        f_low=f_low,
        f_high=f_high,
        delta_f=delta_f,
        maximum=maximum,
        exhaustive=exhaustive,
        device=device,
        precision=precision,
    )
    return band, rows
