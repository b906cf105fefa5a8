"""Transit search by box least squares. Times, periods and durations are in days."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Path, numbers, optional
from ._curves import Curve, LightCurve, Reading, columns_of, in_magnitudes, run_batches, single
from ._result import Result, only, result

__all__ = ["Plan", "search", "spectrum", "statistics"]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The options of a search, to run on any number of stars."""

    #: The candidates to find in turn, masking each before the next.
    planets: int = 1
    #: 0.5 d by default.
    min_period: float | None = None
    #: Half the span by default.
    max_period: float | None = None
    #: By default, from a quarter of a central transit to twice it, at each period.
    durations: ArrayLike | None = None
    #: The star's density in solar units; by default the curve's own, or 1.
    density: float | None = None
    #: The periods tried while the last transit shifts by one central duration.
    period_oversample: float = 3.0
    #: Whether the values are magnitudes; a unit or a column's name may say so instead.
    magnitudes: bool = False
    #: Whether to remove a trend, where the sampling allows.
    detrend: bool = True
    #: The trend's window; by default 0.75 d or more.
    window: float | None = None
    #: The first pass over all periods: "fast", "exact", "astropy" or "direct".
    method: str = "fast"
    #: Which columns of a file or a table to read, as in "value=SAP_FLUX".
    columns: str = ""
    #: Whether to keep the rows that their quality flags mark as bad.
    keep_flagged: bool = False
    device: str = "auto"
    precision: str | None = None

    def run(self, curves: Iterable[Curve] | Path, *, first_id: int = 0) -> list[Result]:
        """Searches each curve: a `LightCurve`, a tuple (time, flux[, error]), or a file or table of curves.

        Each result has an `id`, which counts from `first_id` for curves that have none, and a `status`.
        If that is "ok", it also has the keys that `search` gives; if not, it is the reason.
        """
        options = vars(self) | {"durations": optional("durations", self.durations, 1)}
        reading = Reading(columns=self.columns, magnitudes=self.magnitudes, keep_flagged=self.keep_flagged)
        return run_batches(lambda batch: _native.bls_search(batch, options), curves, reading, first_id)


def _with_dips(time: ArrayLike, flux: ArrayLike, error: ArrayLike | None) -> dict[str, Any]:
    """The columns, with magnitudes negated."""
    curve = columns_of(in_magnitudes(LightCurve(time, flux, error)))
    return curve | {"value": -curve["value"]} if curve["magnitudes"] else curve


def search(
    time: Any, flux: ArrayLike | None = None, error: ArrayLike | None = None, **options: Any
) -> Result:
    """Detrends one light curve, finds its transits and vets them. The options are those of `Plan`.

    A table or a file may stand alone, in place of the arrays.

    The result's `candidates`, strongest first, each have `period`, `transit_time`, `duration`,
    `depth`, `depth_err`, `snr`, `sde`, `transits`, `flags`, `aliases` and `statistics`.
    """
    return only(Plan(**options).run([single(time, flux, error)]))


def spectrum(
    time: ArrayLike,
    flux: ArrayLike,
    error: ArrayLike | None = None,
    *,
    durations: ArrayLike,
    periods: ArrayLike | None = None,
    objective: str = "snr",
    method: str = "exact",
    oversample: int = 10,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The best box at each period, with no cleaning. The periods are astropy's by default.

    `objective` is "snr" or "likelihood"; `method` is "exact", "fast", "astropy" or "direct". The result
    has the arrays `period`, `power`, `depth`, `depth_err`, `duration`, `transit_time`, `depth_snr` and
    `log_likelihood`, and the highest distinct `peaks`.
    """
    curve = _with_dips(time, flux, error)
    options: dict[str, Any] = {
        "durations": numbers("durations", durations, 1),
        "objective": objective,
        "method": method,
        "oversample": oversample,
        "device": device,
        "precision": precision,
    }
    if periods is None:
        periods = _native.bls_periods(
            curve, dict(options, min_period=None, max_period=None, min_transits=3, frequency_factor=1.0)
        )
    return result(_native.bls_spectrum(curve, dict(options, periods=numbers("periods", periods, 1))))


def statistics(
    time: ArrayLike,
    flux: ArrayLike,
    error: ArrayLike | None = None,
    *,
    period: float,
    duration: float,
    transit_time: float,
) -> Result:
    """The vetting numbers of one box: the depths of all, odd and even transits, and each transit's likelihood."""
    ephemeris = {"period": period, "duration": duration, "transit_time": transit_time}
    return result(_native.bls_statistics(_with_dips(time, flux, error), ephemeris))
