"""Waveforms and noise curves, as the native module takes them."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, is_path, numbers, tuples
from ._tables import is_table, source

BINARY = np.dtype(
    [
        *((name, float) for name in ("mass1", "mass2", "spin1z", "spin2z", "lambda1", "lambda2", "f_lower")),
        ("approximant", "U40"),
        *((name, float) for name in ("f_final", "distance", "inclination", "polarization")),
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


def generator(function: Callable[..., Any]) -> Callable[[dict[str, Any]], Array]:
    """A user's function, as one from a source's keywords to its spectrum. It gets the keywords that it takes."""
    taken = inspect.signature(function).parameters
    takes_all = any(own.kind is own.VAR_KEYWORD for own in taken.values())

    def spectrum(row: dict[str, Any]) -> Array:
        made = function(**{name: value for name, value in row.items() if takes_all or name in taken})
        parts = made if isinstance(made, tuple) else (made,)
        for part in parts:
            if not np.iscomplexobj(part) or not np.isclose(
                getattr(part, "delta_f", row["delta_f"]), row["delta_f"], 1e-9, 0
            ):
                raise ValueError(f"it must return a complex spectrum in steps of {row['delta_f']} Hz, or two")
        if len(parts) == 2:
            angle = 2 * row["polarization"]
            made = np.cos(angle) * np.asarray(parts[0]) - np.sin(angle) * np.asarray(parts[1])
        return numbers("the spectrum", made, 1, complex)

    return spectrum


def split(arguments: Mapping[str, Any], *sets: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A function's sets of waveforms, each with any `generator` of its own, and its noise; and its other arguments."""
    options = dict(arguments)
    arrays: dict[str, Any] = {name: _noise(name, options.pop(name, None)) for name in ("psd", "asd")}
    for name in sets:
        value = options.pop(name)
        if value is None and name in ("seed_bank", "proposals"):
            arrays[name] = None
            continue
        forced = "signal_approximant" if name in ("second", "signals") else "template_approximant"
        model = options.get(forced) or options.get("approximant")
        arrays[name] = given(name, value) | {"generator": generator(model) if callable(model) else None}
    functions = [name for name in options if name.endswith("approximant") and callable(options[name])]
    return arrays, options | dict.fromkeys(functions, "custom")


def read(name: str, own: dict[str, Any], options: Mapping[str, Any]) -> Any:
    """The "bank" or the "signals": binaries as a structured array, and arrays as `given` has them."""
    found = _native.read_waveforms({name: own}, options)
    if "binaries" not in found:
        return found
    rows = np.array(found["binaries"], BINARY)
    if "models" not in found:
        return rows
    columns = {field: rows[field] for field in BINARY.names or ()} | {
        "approximant": np.array(found["models"])
    }
    columns |= {field: np.array(values) for field, values in found["others"] if field not in columns}
    table = np.empty(len(rows), [(field, values.dtype) for field, values in columns.items()])
    for field, values in columns.items():
        table[field] = values
    return table
