"""Sets of waveforms, and the band in which two sets meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, existing, is_path, numbers, spread, tuples
from ._warm import Warm

F_LOW, F_HIGH = 20.0, 1024.0
_NUMBERS = ("mass1", "mass2", "spin1z", "spin2z", "lambda1", "lambda2", "f_lower")
_UNSUPPORTED = ("spin1x", "spin1y", "spin2x", "spin2y", "eccentricity", "tilt1", "tilt2")
BINARY = np.dtype([*((name, float) for name in _NUMBERS), ("approximant", "U40")])


def _table(name: str, given: Any, columns: list[str]) -> Array:
    for column in columns:
        own = str(column).strip().lower()
        if own != column and own in (*_NUMBERS, *_UNSUPPORTED, "approximant"):
            raise ValueError(f"{name}: spell the column {column!r} as {own!r}")
        if own in _UNSUPPORTED and numbers(own, given[column]).any():
            raise ValueError(
                f"{name}: {own} is not 0, and only aligned spins on circular orbits are built in"
            )
    if "mass1" not in columns or "mass2" not in columns:
        raise ValueError(f"{name} needs the columns mass1 and mass2")
    values = {own: numbers(f"{name}: {own}", given[own], 1) for own in _NUMBERS if own in columns}
    if "approximant" in columns:
        values["approximant"] = np.atleast_1d(np.asarray(given["approximant"]).astype(str))
    table = np.zeros(max(map(len, values.values())), BINARY)
    for own, cells in values.items():
        table[own] = spread(f"{name}: {own}", cells, len(table), "binaries")
    return table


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


def take(name: str, given: Any, approximant: str | None) -> Given:
    if is_path(given):
        read = _native.read_waveforms(existing(given))
        if "arrays" in read:
            return Given(read.pop("arrays"), **read)
        table, approximant = np.array(read["rows"], BINARY), approximant or read["approximant"]
    elif columns := getattr(getattr(given, "dtype", None), "names", None) or list(
        getattr(given, "keys", list)()
    ):
        table = _table(name, given, list(columns))
    elif np.iscomplexobj(given):
        return Given(numbers(name, given, 2, complex), delta_f=getattr(given, "delta_f", None))
    else:
        rate, start = getattr(given, "sample_rate", None), float(getattr(given, "start_time", 0.0))
        return Given(numbers(name, given, 2), sample_rate=rate, start=start)
    has_tides = table["lambda1"].any() or table["lambda2"].any()
    table["approximant"][table["approximant"] == ""] = approximant or (
        "TaylorF2" if has_tides else "IMRPhenomD"
    )
    return Given(table)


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
        if is_path(given):
            given = _native.read_noise(existing(given))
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
    maximum: str = "continuous",
    exhaustive: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> tuple[Band, dict[str, Array]]:
    """The band for these sets, and each set as binaries or as spectra on its grid."""
    taken = {name: take(name, given, approximant) for name, given in sets.items()}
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
    for name, rate in rates.items():
        delta_f = delta_f or min(
            each / max(2, -(-rows[own].shape[1] // 2) * 2) for own, each in rates.items()
        )
        length = round(rate / delta_f)
        if abs(length - rate / delta_f) > 1e-6 or length < rows[name].shape[1]:
            raise ValueError(f"{name}: no padding of its rows gives a step of {delta_f} Hz")
        rows[name] = _native.match_spectra({"series": rows[name], "sample_rate": rate, "length": length})

    bins = [own.shape[1] for own in rows.values() if own.ndim == 2]
    whitened = bool(bins) and psd is None and asd is None
    if whitened and len(bins) < len(rows):
        raise ValueError(
            "arrays can be compared with masses and spins only under a noise curve: give psd or asd"
        )
    f_low = (0.0 if whitened else F_LOW) if f_low is None else f_low
    delta_f = delta_f or min(_native.match_delta_f(dict(rows, f_low=f_low), name) for name in rows)
    f_high = ((max(bins) - 1) * delta_f if bins else F_HIGH) if f_high is None else f_high
    band = Band(
        **noise(psd, asd),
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
