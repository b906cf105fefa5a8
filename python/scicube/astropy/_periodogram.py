"""What the classes share: taking units and dates off, and putting them back."""

from typing import Any, Self

import numpy as np

from .._arrays import Array, bare, numbers, spread, unit_of
from .._curves import LightCurve

_NO_CURVE = vars(LightCurve((), ()))


def _is_clock(value: object) -> bool:
    """Whether it is a `Time` or a `TimeDelta`."""
    return hasattr(value, "jd1")


def _is_date(value: object) -> bool:
    return _is_clock(value) and hasattr(value, "isot")


def plain(name: str, value: Any, unit: Any) -> Array:
    """As numbers in `unit`, which bare numbers are taken to have."""
    if _is_clock(value) and not _is_date(value):
        value = value.to("d")
    if unit_of(value) is not None and not value.unit.is_equivalent("" if unit is None else unit):
        from astropy.units import UnitConversionError

        raise UnitConversionError(f"{name} is in {value.unit}, where {unit or 'a plain number'} is needed")
    return numbers(name, bare(value, "" if unit is None else unit))


def dressed(value: Any, unit: Any) -> Any:
    return value if unit is None else value * unit


def times_of(timeseries: Any) -> Any:
    time = getattr(timeseries, "time_bin_center", getattr(timeseries, "time", None))
    if time is None:
        raise TypeError("timeseries must be a TimeSeries or a BinnedTimeSeries")
    return time


class Periodogram:
    """Measurements as the user gave them, and their usable rows as plain numbers."""

    def __init__(
        self, t: Any, y: Any, dy: Any = None, *, device: str = "auto", precision: str | None = None
    ) -> None:
        self.t, self.y, self.dy = t, y, dy
        self._target: dict[str, Any] = {"device": device, "precision": precision}
        self._origin = t[np.argmin(np.broadcast_to(t.mask, t.shape))] if _is_date(t) else None
        self._time_unit = (t[:1] - t[:1]).to("d").unit if _is_clock(t) else unit_of(t)
        self._times = self._elapsed("t", t)
        self._given()
        if dy is not None and unit_of(dy) is None and unit_of(y) is not None:
            self.dy = numbers("dy", dy) * y.unit

    @property
    def _value_unit(self) -> Any:
        return unit_of(self.y)

    def _given(self) -> dict[str, Array]:
        """Every row. As in astropy, `y` and `dy` are read anew at each call."""
        unit = self._value_unit
        given = {"time": self._times, "value": plain("y", self.y, unit)}
        if self.dy is not None:
            # astropy uses only the squares.
            given["error"] = np.abs(self._errors(unit))
        if max(column.ndim for column in given.values()) != 1:
            raise ValueError("t, y and dy must be 1-dimensional")
        rows = max(column.size for column in given.values())
        return {
            key: column if column.shape == (rows,) else spread(name, column, rows, "rows")
            for (key, column), name in zip(given.items(), ("t", "y", "dy"), strict=False)
        }

    def _errors(self, unit: Any) -> Array:
        return plain("dy", self.dy, unit)

    @property
    def _columns(self) -> dict[str, Any]:
        """The usable rows, as the native module takes them."""
        columns = self._given()
        usable = np.isfinite(list(columns.values())).all(axis=0) & (columns.get("error", 1) > 0)
        return _NO_CURVE | {key: column[usable] for key, column in columns.items()}

    @classmethod
    def from_timeseries(
        cls, timeseries: Any, signal_column_name: str | None = None, uncertainty: Any = None, **kwargs: Any
    ) -> Self:
        """From a column of a `TimeSeries` or a `BinnedTimeSeries`. `uncertainty` is a column's name, or values."""
        if signal_column_name is None:
            raise ValueError("signal_column_name must name a column")
        time = times_of(timeseries)
        errors = timeseries[uncertainty] if isinstance(uncertainty, str) else uncertainty
        return cls(time, timeseries[signal_column_name], errors, **kwargs)

    def _elapsed(self, name: str, times: Any) -> Array:
        """Times on the clock of the rows."""
        if _is_date(times) != (self._origin is not None):
            raise TypeError(f"{name} and the periodogram's t must both be Time objects, or neither")
        if self._origin is None:
            return plain(name, times, self._time_unit)
        return np.where(times.mask, np.nan, np.asarray((times - self._origin).jd))

    def _moments(self, elapsed: Array) -> Any:
        """The inverse of `_elapsed`."""
        times = dressed(elapsed, self._time_unit)
        return times if self._origin is None else self._origin + times

    def _power_unit(self, is_squared: bool) -> Any:
        """A χ² has the values' unit squared if there are no errors to cancel it."""
        return (
            None
            if self._value_unit is None
            else self._value_unit ** (2 if is_squared and self.dy is None else 0)
        )
