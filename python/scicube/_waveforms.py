"""Waveforms and noise curves, as the native module takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import is_path, numbers, tuples
from ._tables import is_table, source

BINARY = np.dtype(
    [
        *((name, float) for name in ("mass1", "mass2", "spin1z", "spin2z", "lambda1", "lambda2", "f_lower")),
        ("approximant", "U40"),
        *((name, float) for name in ("f_final", "distance", "inclination")),
    ]
)


def given(name: str, value: Any) -> dict[str, Any]:
    """A path or a table as its `source`; or `rows` of spectra or of time series, with what they say of themselves."""
    if is_path(value) or is_table(value):
        return {"source": source(value), "rows": None}
    if np.iscomplexobj(value):
        return {"rows": numbers(name, value, 2, complex), "delta_f": getattr(value, "delta_f", None)}
    start = float(getattr(value, "start_time", 0.0))
    return {
        "rows": numbers(name, value, 2),
        "sample_rate": getattr(value, "sample_rate", None),
        "start": start,
    }


def _noise(name: str, value: Any) -> Any:
    if value is None:
        return None
    if is_path(value) or is_table(value):
        return source(value)
    if hasattr(value, "delta_f"):
        value = np.column_stack([value.delta_f * np.arange(len(value)), np.asarray(value)])
    return tuples(name, value, 2).reshape(-1, 2)


def split(arguments: Mapping[str, Any], *sets: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A function's sets of waveforms and its noise; and its other arguments."""
    options = dict(arguments)
    arrays: dict[str, Any] = {name: _noise(name, options.pop(name, None)) for name in ("psd", "asd")}
    for name in sets:
        value = options.pop(name)
        arrays[name] = None if value is None and name == "seed_bank" else given(name, value)
    return arrays, options


def read(name: str, own: dict[str, Any], options: Mapping[str, Any]) -> Any:
    """The "bank" or the "signals": binaries as a structured array, and arrays as `given` has them."""
    found = _native.read_waveforms({name: own}, options)
    return np.array(found["binaries"], BINARY) if "binaries" in found else found
