"""Dictionaries, data frames and astropy's tables, as the native module's one kind of table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Array, existing, is_path

_MJD_ZERO = np.datetime64("1858-11-17")
_DAY_COUNTS = ("jd", "mjd", "btjd", "bkjd")


def _names(given: Any) -> list[Any] | None:
    for names in (
        getattr(given, "colnames", None),
        getattr(given, "column_names", None),
        getattr(getattr(given, "dtype", None), "names", None),
        getattr(given, "columns", None),
    ):
        if names is not None:
            return list(names)
    # A dictionary, or a row of a data frame; not a series with a numbered index.
    keys = list(given.keys()) if hasattr(given, "keys") else [None]
    return keys if isinstance(given, Mapping) or all(isinstance(key, str) for key in keys) else None


def is_table(given: Any) -> bool:
    return _names(given) is not None


def plain_cells(column: Any) -> tuple[Array, str]:
    """The plain values, and the unit that their type implies."""
    if hasattr(column, "jd1"):
        kind = "d" if hasattr(column, "sec") else column.format if column.format in _DAY_COUNTS else "mjd"
        return np.asarray(column.to_value("jd" if kind == "d" else kind), float), kind
    dtype = getattr(column, "dtype", None)
    cells = np.asarray(column, dtype=dtype.base if hasattr(dtype, "tz") and dtype is not None else None)
    if cells.dtype.kind == "M":
        return (cells - _MJD_ZERO) / np.timedelta64(1, "D"), "mjd"
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "D"), "d"
    return cells, ""


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _column(name: str, column: Any) -> dict[str, Any]:
    lengths = None
    if isinstance(column, list | tuple) and any(map(_is_list, column)):
        column = np.fromiter(column, object, len(column))
    cells, unit = plain_cells(column)
    mask = getattr(column, "mask", None)
    mask = np.broadcast_to(mask if isinstance(mask, np.ndarray | np.bool_) else False, cells.shape)
    if cells.ndim > 1:
        lengths = [cells[0].size if len(cells) else 0] * len(cells)
    elif cells.dtype.kind == "O" and any(map(_is_list, cells.flat)):
        lists: list[Any] = [cell if _is_list(cell) else [] for cell in cells.flat]
        lengths = list(map(len, lists))
        filled = [cell for cell in lists if len(cell)] or [[]]
        cells = np.concatenate([np.asarray(cell) for cell in filled])
        mask = np.concatenate([np.broadcast_to(getattr(cell, "mask", False), len(cell)) for cell in filled])
    values: Any
    if cells.dtype.kind in "biuf":
        values = cells.ravel().astype({"u": np.uint64, "f": float}.get(cells.dtype.kind, np.int64))
    else:
        # The reader takes text that spells numbers, and knows how missing ones are spelled.
        spelled = (
            cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells.flat
        )
        values = ["" if text in ("None", "<NA>", "nan", "NaT") else text for text in spelled]
    info = getattr(column, "info", None)
    return {
        "name": name,
        "unit": unit or str(getattr(column, "unit", None) or ""),
        "description": getattr(info, "description", None) or "",
        "ucd": str((getattr(info, "meta", None) or {}).get("ucd", "")),
        "values": values,
        "mask": np.array(mask, bool).ravel(),
        "lengths": lengths,
    }


def _repeated(column: dict[str, Any], rows: int) -> dict[str, Any]:
    """A single value stands for every row."""
    values = column["values"]
    if column["lengths"] is not None or len(values) != 1:
        return column
    values = values * rows if isinstance(values, list) else np.repeat(values, rows)
    return column | {"values": values, "mask": np.repeat(column["mask"], rows)}


def source(given: Any) -> Any:
    """A path as it is, or a table with its columns and keywords."""
    if is_path(given):
        return existing(given)
    if hasattr(given, "reset_index") and hasattr(given, "columns"):
        if any(name is not None for name in given.index.names):
            given = given.reset_index(drop=any(name in given.columns for name in given.index.names))
        elif given.index.dtype.kind == "M" and "time" not in given.columns:
            given = given.rename_axis("time").reset_index()
    names = _names(given)
    if names is None:
        raise TypeError(f"a {type(given).__name__} is neither a path nor a table with named columns")
    if len(set(names)) < len(names):
        raise ValueError("two of the table's columns have one name")
    columns = [_column(str(name), given[name]) for name in names]
    rows = max(
        (len(own["values"] if own["lengths"] is None else own["lengths"]) for own in columns), default=0
    )
    keywords = getattr(given, "meta", None) if hasattr(given, "colnames") else getattr(given, "attrs", None)
    scalars = keywords.items() if isinstance(keywords, Mapping) else ()
    return {
        "columns": [_repeated(own, rows) for own in columns],
        "keywords": [(str(key), str(value)) for key, value in scalars if np.isscalar(value)],
    }
