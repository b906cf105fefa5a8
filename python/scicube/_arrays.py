"""From whatever users hold to the arrays that the native module takes."""

import operator
import os
from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Path = str | os.PathLike[str]


def is_path(value: object) -> TypeGuard[Path]:
    return isinstance(value, str | os.PathLike)


def existing(path: Path) -> Path:
    """The path, or the `OSError` that Python itself would raise for it."""
    os.stat(path)
    return path


def unit_of(value: object) -> Any:
    return getattr(value, "unit", None)


def linear(unit: Any) -> Any:
    """`mag` for `mag(AB)`, whose zero point does not matter to a difference."""
    return getattr(unit, "function_unit", unit)


def bare(value: Any, unit: Any = None) -> Any:
    """Without its astropy unit, if it has one: in `unit`, or else as it is. What is masked is NaN."""
    if unit_of(value) is None:
        return value
    plain = np.asarray(value, float)
    plain = np.where(getattr(value, "mask", False), np.nan, plain)
    return plain if unit is None else plain * linear(value.unit).to(linear(unit))


def numbers(name: str, value: Any, ndim: int | None = None, kind: type = float) -> Array:
    """An aligned array of native doubles, or of complex ones, with NaN for what is masked.

    With `ndim`, missing axes are added in front.
    """
    if unit_of(value) is not None:
        raise TypeError(f"{name}: give plain numbers, not values in {value.unit}")
    if hasattr(value, "columns") or hasattr(value, "colnames"):
        raise TypeError(f"{name} takes an array, not a table: choose its columns, in order")
    try:
        array = np.asarray(value)
        if array.dtype.kind not in ("biufOc" if kind is complex else "biufO"):
            raise TypeError(f"they are of type {array.dtype}")
        array = np.require(array, kind, ["C", "A"])
    except (TypeError, ValueError) as cause:
        raise TypeError(f"{name} must be {'' if kind is complex else 'real '}numbers: {cause}") from None
    mask = getattr(value, "mask", None)
    if isinstance(mask, np.ndarray | np.bool_) and mask.any():
        array = np.where(mask, np.nan, array)
    if ndim is None:
        return array
    if array.ndim > ndim:
        raise ValueError(f"{name} has {array.ndim} dimensions, and may have only {ndim}")
    return array.reshape((1,) * (ndim - array.ndim) + array.shape)


def optional(name: str, value: Any, ndim: int | None = None) -> Array | None:
    return None if value is None else numbers(name, value, ndim)


def spread(name: str, array: Array, count: int, of: str) -> Array:
    """One entry for each of `count` things, from as many or from a single one."""
    if array.shape not in ((), (1,), (count,)):
        raise ValueError(f"{name} has the shape {array.shape}, for {count} {of}")
    return np.broadcast_to(array, count)


def tuples(name: str, value: Any, width: int) -> Array:
    """An array whose last axis has this length."""
    array = numbers(name, value)
    if array.shape[-1:] != (width,):
        raise ValueError(f"{name} has the shape {array.shape}, and its last axis must have length {width}")
    return array


def indices(name: str, given: Iterable[int]) -> list[int]:
    if hasattr(given, "columns") or isinstance(given, str):
        raise TypeError(f"{name} takes a list of whole numbers, not a {type(given).__name__}")
    return list(map(operator.index, given))
