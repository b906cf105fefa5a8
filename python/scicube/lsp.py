"""Lomb-Scargle periodograms. Frequencies are in cycles per day, or per unit of time for plain numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, numbers, optional
from ._curves import READING, Curve, Reading, run_batches, single
from ._keywords import documented, keywords
from ._result import Result, only
from ._warm import Warm

__all__ = ["Plan", "false_alarm_level", "false_alarm_probability", "periodogram"]

_of_periodogram = documented(
    "lsp",
    **READING,
    frequencies="Any frequencies, in any order",
    samples_per_peak="The step in frequency is 1 / (this times the span)",
    nterms="The harmonics to fit",
    nterms_band="By default each band is fitted alone. Otherwise bands share `nterms`, and each adds this many",
    fit_mean="Whether the offset is fitted along with the sinusoids",
    center_data="Whether the weighted mean is taken away first; `fit_mean` implies it",
    keep_power="Whether to return every power. If not, memory does not grow with the grid",
)


@_of_periodogram
@dataclass(frozen=True, kw_only=True)
class Plan(Warm):
    """The options of a periodogram, to run on any number of series.

    Give `frequencies`, a `grid`, or the ends of an automatic grid; the default is astropy's.
    """

    frequencies: ArrayLike | None = None
    grid: tuple[float, float, int] | None = None
    min_frequency: float | None = None
    max_frequency: float | None = None
    min_period: float | None = None
    max_period: float | None = None
    samples_per_peak: float = 5.0
    nyquist_factor: float = 5.0
    normalization: str = "standard"
    nterms: int = 1
    nterms_band: int | None = None
    fit_mean: bool = True
    center_data: bool = True
    peaks: int = 5
    keep_power: bool = True
    bootstrap: int | None = None
    seed: int = 0
    method: str = "auto"
    columns: str = ""
    keep_flagged: bool = False
    device: str = "auto"
    precision: str | None = None

    @cached_property
    def _native_plan(self) -> _native.LspPlan:
        arrays = {"frequencies": optional("frequencies", self.frequencies, 1), "bootstrap": self.bootstrap}
        return _native.LspPlan(arrays, keywords(vars(self), *arrays))

    def run(self, curves: Iterable[Curve] | Path, *, first_id: int = 0) -> list[Result]:
        """Each curve's periodogram: a `LightCurve`, a tuple (time, value[, error[, band]]), a table or a file.

        Each result has an `id`, which counts from `first_id` for curves that have none, and a `status`.
        If that is "ok", it also has the keys that `periodogram` gives; if not, it is the reason.
        """
        reading = Reading(columns=self.columns, keep_flagged=self.keep_flagged, keep_variability=True)
        return run_batches(self._native_plan.run, curves, reading, first_id)


@_of_periodogram
def periodogram(
    time: Any,
    value: ArrayLike | None = None,
    error: ArrayLike | None = None,
    band: ArrayLike | None = None,
    *,
    frequencies: ArrayLike | None = None,
    grid: tuple[float, float, int] | None = None,
    min_frequency: float | None = None,
    max_frequency: float | None = None,
    min_period: float | None = None,
    max_period: float | None = None,
    samples_per_peak: float = 5.0,
    nyquist_factor: float = 5.0,
    normalization: str = "standard",
    nterms: int = 1,
    nterms_band: int | None = None,
    fit_mean: bool = True,
    center_data: bool = True,
    peaks: int = 5,
    keep_power: bool = True,
    bootstrap: int | None = None,
    seed: int = 0,
    method: str = "auto",
    columns: str = "",
    keep_flagged: bool = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The periodogram of one series, or of a table or a file given alone.

    The result has the arrays `frequency` and `power`; the `peaks`, highest first, each with its `period`,
    `power` and `false_alarm_probability`; and the `fit` at the highest, whose waves number the `bands`.
    """
    plan = Plan(**keywords(locals(), "time", "value", "error", "band"))
    return only(plan.run([single(time, value, error, band)]))


def _false_alarm(found: Result, answer: str, values: ArrayLike, method: str) -> Array:
    if found.false_alarm is None:
        raise ValueError(
            "the formulas hold only for one harmonic in one band of centred data: use bootstrap="
        )
    given = numbers("the values", values)
    options = {"formulas": found.false_alarm, "answer": answer, "values": given.ravel(), "method": method}
    return _native.lsp_false_alarm(options).reshape(given.shape)[()]


def false_alarm_probability(found: Result, power: ArrayLike, method: str = "baluev") -> Array:
    """The chance that noise makes a highest peak of this power, by "baluev", "davies", "naive" or "single"."""
    return _false_alarm(found, "probability", power, method)


def false_alarm_level(found: Result, probability: ArrayLike, method: str = "baluev") -> Array:
    """The power that has this false-alarm probability."""
    return _false_alarm(found, "level", probability, method)
