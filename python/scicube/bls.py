"""Transit search by box least squares. Times, periods and durations are in days."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Path, numbers, optional
from ._curves import READING, Curve, LightCurve, Reading, columns_of, in_magnitudes, run_batches, single
from ._keywords import documented, keywords
from ._result import Result, only, result
from ._warm import Warm

__all__ = ["Plan", "search", "spectrum", "statistics"]

_of_search = documented("bls search", **READING, detrend="Whether to remove slow variations first")


@_of_search
@dataclass(frozen=True, kw_only=True)
class Plan(Warm):
    """The options of a search, to run on any number of stars."""

    planets: int = 1
    min_period: float | None = None
    max_period: float | None = None
    durations: ArrayLike | None = None
    density: float | None = None
    period_oversample: float = 3.0
    magnitudes: bool = False
    detrend: bool = True
    window: float | None = None
    method: str = "fast"
    columns: str = ""
    keep_flagged: bool = False
    device: str = "auto"
    precision: str | None = None

    @cached_property
    def _native_plan(self) -> _native.BlsPlan:
        return _native.BlsPlan(keywords(vars(self)) | {"durations": optional("durations", self.durations, 1)})

    def run(self, curves: Iterable[Curve] | Path, *, first_id: int = 0) -> list[Result]:
        """Searches each curve: a `LightCurve`, a tuple (time, flux[, error]), or a file or table of curves.

        Each result has an `id`, which counts from `first_id` for curves that have none, and a `status`.
        If that is "ok", it also has the keys that `search` gives; if not, it is the reason.
        """
        reading = Reading(columns=self.columns, magnitudes=self.magnitudes, keep_flagged=self.keep_flagged)
        return run_batches(self._native_plan.run, curves, reading, first_id)


def _columns(time: ArrayLike, flux: ArrayLike, error: ArrayLike | None) -> dict[str, Any]:
    return columns_of(in_magnitudes(LightCurve(time, flux, error)))


@_of_search
def search(
    time: Any,
    flux: ArrayLike | None = None,
    error: ArrayLike | None = None,
    *,
    planets: int = 1,
    min_period: float | None = None,
    max_period: float | None = None,
    durations: ArrayLike | None = None,
    density: float | None = None,
    period_oversample: float = 3.0,
    magnitudes: bool = False,
    detrend: bool = True,
    window: float | None = None,
    method: str = "fast",
    columns: str = "",
    keep_flagged: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Detrends one light curve, finds its transits and vets them. A table or a file may stand alone.

    The result's `candidates`, strongest first, each have `period`, `transit_time`, `duration`,
    `depth`, `depth_err`, `snr`, `sde`, `transits`, `flags`, `aliases` and `statistics`.
    """
    plan = Plan(**keywords(locals(), "time", "flux", "error"))
    return only(plan.run([single(time, flux, error)]))


@documented(
    "bls spectrum",
    durations="The lengths of the boxes",
    periods="The trial periods, in place of a grid",
    density="The star's density in solar units, for the Keplerian grid; 1 by default",
)
def spectrum(
    time: ArrayLike,
    flux: ArrayLike,
    error: ArrayLike | None = None,
    *,
    durations: ArrayLike,
    periods: ArrayLike | None = None,
    grid: str | None = None,
    min_period: float | None = None,
    max_period: float | None = None,
    frequency_factor: float | None = None,
    density: float | None = None,
    objective: str = "snr",
    method: str = "exact",
    oversample: int = 10,
    peaks: int = 5,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The best box at each period, with no cleaning.

    The result has the arrays `period`, `power`, `depth`, `depth_err`, `duration`, `transit_time`,
    `depth_snr` and `log_likelihood`, and the highest distinct `peaks`.
    """
    options = keywords(locals(), "time", "flux", "error", "durations", "periods")
    lengths = {"durations": numbers("durations", durations, 1), "periods": optional("periods", periods, 1)}
    return result(_native.bls_spectrum(_columns(time, flux, error) | lengths, options))


@documented("", period="Of the box", duration="Its length", transit_time="The middle of any one transit")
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
    return result(_native.bls_statistics(_columns(time, flux, error), ephemeris))
