"""Light curves, for `bls` and `lsp`."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, bare, is_path, linear, numbers, spread, unit_of
from ._keywords import documented
from ._result import Result, result
from ._tables import is_table, plain_cells, source


@dataclass
class LightCurve:
    """One object's measurements. Rows that are masked or not finite are left out of a search.

    Times with an astropy unit are converted to days, and NumPy dates to modified Julian dates.
    `error` may be one number. `band` holds a label of any kind for each row. `density` is the star's,
    in solar units, and `time_origin` turns a mission's times into Julian dates. A transit search
    normalises each band and each `segment`, such as a sector, on its own. It takes values in `mag` as
    `magnitudes`, and tries both kinds if they `may_be_magnitudes`. A periodogram fits an offset to each
    segment, and a jitter to `velocities`.
    """

    time: ArrayLike
    value: ArrayLike
    error: ArrayLike | None = None
    band: ArrayLike | None = None
    id: Any = None
    magnitudes: bool = False
    density: float | None = None
    time_origin: float | None = None
    segment: ArrayLike | None = None
    may_be_magnitudes: bool = False
    velocities: bool = False


#: A `LightCurve`, a tuple of its first fields, or a file or a table of any number of curves.
Curve = Any


def _days(time: Any) -> Array:
    if hasattr(time, "jd1"):
        raise TypeError("time: give numbers, such as time.mjd; scicube.astropy takes Time objects")
    if getattr(getattr(time, "dtype", None), "kind", "") in ("M", "m"):
        time, _ = plain_cells(time)
    return numbers("time", bare(time, "d"), 1)


def in_magnitudes(curve: LightCurve) -> LightCurve:
    """With plain `magnitudes`, if its values have such a unit."""
    unit = linear(unit_of(curve.value))
    if unit is None or not str(unit).endswith("mag"):
        return curve
    error = None if curve.error is None else numbers("error", bare(curve.error, unit)) * unit.to("mag")
    return replace(curve, value=bare(curve.value, "mag"), error=error, magnitudes=True)


def _places(name: str, labels: ArrayLike, rows: int) -> tuple[list[Any], Array]:
    distinct, places = np.unique(spread(name, np.asarray(labels), rows, "times"), return_inverse=True)
    return distinct.tolist(), places.astype(np.uint32)


def columns_of(curve: LightCurve) -> dict[str, Any]:
    """As the native module takes it, with the `bands` that its numbers stand for."""
    time = _days(curve.time)
    value = numbers("the values", bare(curve.value), 1)
    own: dict[str, Any] = vars(curve) | {"time": time, "value": value, "bands": None}
    if unit_of(curve.value) is not None and unit_of(curve.value).is_equivalent("m/s"):
        own["velocities"] = True
    if curve.error is not None:
        error = numbers("error", bare(curve.error, unit_of(curve.value)))
        own["error"] = spread("error", error, len(time), "times")
    if curve.band is not None:
        own["bands"], own["band"] = _places("band", curve.band, len(time))
    if curve.segment is not None:
        own["segments"], own["segment"] = _places("segment", curve.segment, len(time))
    return own


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How files and tables are read."""

    columns: str = ""
    magnitudes: bool = False
    keep_flagged: bool = False
    keep_variability: bool = False

    def curves(self, given: Any, name: str | None = None) -> list[dict[str, Any]]:
        """Each curve's fields and `dropped_rows`, or its `id` and `fault`."""
        curves, bands, notes = _native.read_light_curves(source(given), vars(self) | {"name": name})
        for note in notes:
            logging.getLogger("scicube").info("%s: %s", given if is_path(given) else "a table", note)
        for curve in curves:
            names = curve.pop("segment_names", None)
            if self.keep_variability and curve.get("segment") is not None:
                curve["segment"] = np.array(names)[curve["segment"]]
            if curve.get("band") is not None:
                curve["band"] = np.array(bands)[curve["band"]]
        return curves

    def members(self, curves: Iterable[Curve], first: int) -> Iterator[dict[str, Any]]:
        """Each curve's columns, or its `id` and `fault`."""
        paths = filter(is_path, curves) if isinstance(curves, Sequence) else ()
        namesakes = Counter(map(os.path.basename, paths))
        for place, given in enumerate(curves, first):
            is_plain = isinstance(given, LightCurve | tuple)
            if not (is_plain or is_path(given) or is_table(given)):
                raise TypeError(
                    f"curve {place} is a {type(given).__name__}: give a LightCurve, a tuple, a table or a path"
                )
            name: Any = (
                os.fspath(given) if is_path(given) else given.id if isinstance(given, LightCurve) else None
            )
            name = place if name is None else name
            try:
                if is_plain:
                    curve = given if isinstance(given, LightCurve) else LightCurve(*given)
                    curve = replace(curve, magnitudes=curve.magnitudes or self.magnitudes)
                    yield columns_of(curve if self.keep_variability else in_magnitudes(curve)) | {"id": name}
                    continue
                is_shared = is_path(given) and namesakes[os.path.basename(given)] > 1
                for own in self.curves(given, name if is_shared else None):
                    if "fault" not in own:
                        dropped = own.pop("dropped_rows")
                        own = columns_of(LightCurve(**own)) | {"dropped_rows": dropped}
                    yield own if is_path(given) or own["id"] else own | {"id": name}
            except (OSError, TypeError, ValueError) as fault:
                yield {"id": name, "fault": str(fault)}


#: What the keywords of reading mean, where their flags say it in the shell's terms.
READING = {
    "columns": 'Which columns of a file or a table to read, as in "time=BJD,value=SAP_FLUX"',
    "keep_flagged": "Whether to keep the rows that their quality flags mark as bad",
    "magnitudes": "Whether the values are magnitudes; a unit or a column's name may say so instead",
}


@documented(
    "lsp", **READING, keep_variability="Prefer a flux that the pipeline has not detrended, as `lsp` does"
)
def read_light_curves(
    path: Path | Any,
    *,
    columns: str = "",
    magnitudes: bool = False,
    keep_flagged: bool = False,
    keep_variability: bool = False,
) -> list[LightCurve]:
    """Reads a file as the commands do, or a dictionary, a data frame or an astropy table: a curve for each id.

    The choices made go to the logger "scicube", at the level INFO.
    """
    reading = Reading(
        columns=columns, magnitudes=magnitudes, keep_flagged=keep_flagged, keep_variability=keep_variability
    )
    curves = reading.curves(path)
    for curve in curves:
        if "fault" in curve:
            raise ValueError(curve["fault"])
        del curve["dropped_rows"]
    return [LightCurve(**curve) for curve in curves]


def listed(curves: Any) -> Iterable[Curve]:
    several: Iterable[Curve] = [curves] if is_path(curves) or is_table(curves) else curves
    return several


def is_several(curves: Any) -> bool:
    """Whether it is a list of curves, or a collection of lightkurve's."""
    is_list = isinstance(curves, list | tuple) or hasattr(curves, "stitch")
    return is_list and all(
        isinstance(own, LightCurve | tuple) or is_path(own) or is_table(own) for own in curves
    )


def finished(parts: Sequence[dict[str, Any]], found: dict[str, Any]) -> Result:
    """The result for one object, with what reading its parts has told."""
    if "dropped_rows" in found:
        found["dropped_rows"] += sum(part.get("dropped_rows", 0) for part in parts)
    return Result(
        id=parts[0]["id"], **result(found), bands=parts[0].get("bands"), segments=parts[0].get("segments")
    )


def single(time: Any, *columns: Any) -> Curve:
    """The arguments of a function for one curve, which may be a file or a table alone."""
    if columns[0] is not None:
        return LightCurve(time, *columns)
    if not (is_path(time) or is_table(time) or isinstance(time, LightCurve)):
        raise TypeError("give the values beside the times, or a table or a file alone")
    return time


def run_batches(
    run: Callable[[list[dict[str, Any]]], list[dict[str, Any]]],
    curves: Iterable[Curve] | Path,
    reading: Reading,
    first_id: int,
) -> list[Result]:
    """A result for each curve, with its `id` and `status`. Only a batch of curves is held at once."""
    results: list[Result] = []
    batch: list[dict[str, Any]] = []

    def finish_batch() -> None:
        found = iter(run([member for member in batch if "fault" not in member]))
        for member in batch:
            results.append(
                finished([member], {"status": member["fault"]} if "fault" in member else next(found))
            )
        batch.clear()

    rows = 0
    for member in reading.members(listed(curves), first_id):
        batch.append(member)
        rows += len(member.get("time", ()))
        if len(batch) == _native.BATCH_CURVES or rows >= _native.BATCH_ROWS:
            finish_batch()
            rows = 0
    finish_batch()
    return results
