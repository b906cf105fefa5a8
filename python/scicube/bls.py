"""Transit search by box least squares. Times, periods and durations are in days."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Path, numbers, optional
from ._curves import (
    READING,
    Curve,
    LightCurve,
    Reading,
    columns_of,
    finished,
    in_magnitudes,
    is_several,
    run_batches,
    single,
)
from ._keywords import documented, keywords
from ._result import Result, only, result
from ._warm import Warm

__all__ = ["Plan", "search", "spectrum", "statistics"]

_of_search = documented(
    "bls search",
    **READING,
    detrend="Whether to remove slow variations first",
    mask="Known planets to leave out: a row of period, mid-transit time and duration for each",
    keep_flattened="Whether each result has the star's `flattened` curve",
    plot="A .png or .svg file for the vetting sheet",
)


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
    mask: ArrayLike | None = None
    limb_darkening: tuple[float, float] = (0.4, 0.25)
    exposure: float | None = None
    keep_flattened: bool = False
    columns: str = ""
    keep_flagged: bool = False
    device: str = "auto"
    precision: str | None = None

    def _open(self, *, keep_details: bool) -> _native.BlsPlan:
        mask = None if self.mask is None else np.atleast_2d(numbers("mask", self.mask))
        if mask is not None and mask.size and mask.shape[1:] != (3,):
            raise ValueError("mask: give a period, a mid-transit time and a duration for each planet")
        own = {
            "durations": optional("durations", self.durations, 1),
            "mask": None if mask is None else mask.reshape(-1, 3).tolist(),
            "keep_details": keep_details,
        }
        return _native.BlsPlan(keywords(vars(self)) | own)

    @cached_property
    def _native_plan(self) -> _native.BlsPlan:
        return self._open(keep_details=False)

    def _reading(self) -> Reading:
        return Reading(columns=self.columns, magnitudes=self.magnitudes, keep_flagged=self.keep_flagged)

    def run(self, curves: Iterable[Curve] | Path, *, first_id: int = 0) -> list[Result]:
        """Searches each curve: a `LightCurve`, a tuple (time, flux[, error]), or a file or table of curves.

        Each result has an `id`, which counts from `first_id` for curves that have none, and a `status`.
        If that is "ok", it also has the keys that `search` gives; if not, it is the reason.
        """
        plan = self._native_plan
        return run_batches(
            lambda stars: plan.run([[own] for own in stars]), curves, self._reading(), first_id
        )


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
    mask: ArrayLike | None = None,
    limb_darkening: tuple[float, float] = (0.4, 0.25),
    exposure: float | None = None,
    plot: Path | None = None,
    columns: str = "",
    keep_flagged: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Detrends one star's light curve, and finds, vets and fits its transits.

    A file, a table or a lightkurve `LightCurve` may stand alone. A list or a collection of those is
    joined, with each normalised on its own.

    The result's `candidates`, strongest first, each have `period`, `transit_time`, `duration`, `depth`,
    `depth_err`, `snr`, `red_snr`, `false_alarm_probability`, `sde`, `transits`, `flags`, `secondary`,
    `fit`, `aliases` and `statistics`. It also has `single_transits`, and the `flattened` curve's
    `time`, `flux`, `flux_err` and `trend`.
    """
    plan = Plan(**keywords(locals(), "time", "flux", "error", "plot"), keep_flattened=True)
    is_joined = flux is None and is_several(time)
    parts = list(plan._reading().members(time if is_joined else [single(time, flux, error)], 0))
    if not (parts and (is_joined or len(parts) == 1)):
        raise ValueError(f"there are {len(parts)} curves: give them to a Plan's run")
    for part in parts:
        if "fault" in part:
            raise ValueError(part["fault"])
    name = parts[0]["id"]
    sheet = None if plot is None else (os.fspath(plot), name if isinstance(name, str) else "")
    found = plan._open(keep_details=plot is not None).run([parts], sheet)[0]
    return only([finished(parts, found)])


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
