"""Light curves, for `bls` and `lsp`."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, bare, existing, is_path, numbers, spread, unit_of
from ._result import Result, result

_BATCH_CURVES = 1024
_BATCH_ROWS = 1 << 20
_MJD_ZERO = np.datetime64("1858-11-17")


@dataclass
class LightCurve:
    """One object's measurements. Rows that are masked or not finite are left out of a search.

    Times with an astropy unit are converted to days, and NumPy dates to modified Julian dates.
    `error` may be one number. `band` holds a label of any kind for each row. `density` is the star's,
    in solar units, and `time_origin` turns a mission's times into Julian dates.
    """

    time: ArrayLike
    value: ArrayLike
    error: ArrayLike | None = None
    band: ArrayLike | None = None
    id: Any = None
    magnitudes: bool = False
    density: float | None = None
    time_origin: float | None = None


#: A `LightCurve`, a tuple of its first fields, or a file of any number of curves.
Curve = LightCurve | tuple[Any, ...] | Path


def _days(time: Any) -> Array:
    if hasattr(time, "jd1"):
        raise TypeError("time: give numbers, such as time.mjd; scicube.astropy takes Time objects")
    if getattr(getattr(time, "dtype", None), "kind", "") in ("M", "m"):
        dates = np.asarray(time, dtype=getattr(time.dtype, "base", None))
        time = (dates - _MJD_ZERO if dates.dtype.kind == "M" else dates) / np.timedelta64(1, "D")
    return numbers("time", bare(time, "d"), 1)


def columns_of(curve: LightCurve) -> dict[str, Any]:
    """As the native module takes it, with the `bands` that its numbers stand for."""
    time = _days(curve.time)
    own = vars(curve) | {"time": time, "value": numbers("the values", bare(curve.value), 1), "bands": None}
    if curve.error is not None:
        error = numbers("error", bare(curve.error, unit_of(curve.value)))
        own["error"] = spread("error", error, len(time), "times")
    if curve.band is not None:
        bands, places = np.unique(
            spread("band", np.asarray(curve.band), len(time), "times"), return_inverse=True
        )
        own["bands"], own["band"] = bands.tolist(), places.astype(np.uint32)
    return own


def _read(
    path: Path, columns: str, magnitudes: bool = False, keep_flagged: bool = False
) -> list[dict[str, Any]]:
    options = {"columns": columns, "magnitudes": magnitudes, "keep_flagged": keep_flagged}
    curves, bands, notes = _native.read_light_curves(existing(path), options)
    for note in notes:
        logging.getLogger("scicube").info("%s: %s", path, note)
    for curve in curves:
        if curve.get("band") is not None:
            curve["band"] = np.array(bands)[curve["band"]]
    return curves


def read_light_curves(
    path: Path, *, columns: str = "", magnitudes: bool = False, keep_flagged: bool = False
) -> list[LightCurve]:
    """Reads a FITS file, a text table or a `.npy` array, as the command does: one curve for each id.

    `columns` overrides the usual names, as in "time=BJD,value=SAP_FLUX". The choices made go to
    the logger "scicube", at the level INFO.
    """
    curves = _read(path, columns, magnitudes, keep_flagged)
    for curve in curves:
        if "fault" in curve:
            raise ValueError(curve["fault"])
    return [LightCurve(**curve) for curve in curves]


def _members(curves: Iterable[Curve], columns: str, magnitudes: bool, first: int) -> Iterator[dict[str, Any]]:
    """Each curve's columns, or its `id` and `fault`."""
    for place, given in enumerate(curves, first):
        if not (is_path(given) or isinstance(given, LightCurve | tuple)):
            raise TypeError(
                f"curve {place} is a {type(given).__name__}: give a LightCurve, a tuple or a path"
            )
        name = os.fspath(given) if is_path(given) else getattr(given, "id", None)
        name = place if name is None else name
        try:
            if is_path(given):
                read = _read(given, columns, magnitudes)
                yield from [own if "fault" in own else columns_of(LightCurve(**own)) for own in read]
            elif isinstance(given, LightCurve | tuple):
                yield columns_of(given if isinstance(given, LightCurve) else LightCurve(*given)) | {
                    "id": name
                }
        except (OSError, TypeError, ValueError) as fault:
            yield {"id": name, "fault": str(fault)}


def listed(curves: Iterable[Curve] | Path) -> Iterable[Curve]:
    return [curves] if isinstance(curves, str | os.PathLike) else curves


def run_batches(
    run: Callable[[list[dict[str, Any]]], list[dict[str, Any]]],
    curves: Iterable[Curve] | Path,
    columns: str,
    magnitudes: bool,
    first_id: int,
) -> list[Result]:
    """A result for each curve, with its `id` and `status`. Only a batch of curves is held at once."""
    results: list[Result] = []
    batch: list[dict[str, Any]] = []

    def finish_batch() -> None:
        found = iter(run([member for member in batch if "fault" not in member]))
        for member in batch:
            own = {"status": member["fault"]} if "fault" in member else next(found)
            results.append(Result(id=member["id"], **result(own), bands=member.get("bands")))
        batch.clear()

    rows = 0
    for member in _members(listed(curves), columns, magnitudes, first_id):
        batch.append(member)
        rows += len(member.get("time", ()))
        if len(batch) == _BATCH_CURVES or rows >= _BATCH_ROWS:
            finish_batch()
            rows = 0
    finish_batch()
    return results
