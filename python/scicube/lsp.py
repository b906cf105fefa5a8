"""Lomb-Scargle periodograms. Frequencies are in cycles per day, or per unit of time for plain numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, numbers, optional
from ._curves import Curve, Reading, run_batches, single
from ._result import Result, only
from ._warm import Warm

__all__ = ["Plan", "false_alarm_level", "false_alarm_probability", "periodogram"]


@dataclass(frozen=True, kw_only=True)
class Plan(Warm):
    """The options of a periodogram, to run on any number of series.

    Give `frequencies`, a `grid`, or the ends of an automatic grid; the default is astropy's.
    """

    #: Any frequencies, in any order.
    frequencies: ArrayLike | None = None
    #: The first frequency, the step and the count.
    grid: tuple[float, float, int] | None = None
    min_frequency: float | None = None
    max_frequency: float | None = None
    min_period: float | None = None
    max_period: float | None = None
    #: The step is 1 / (this times the span).
    samples_per_peak: float = 5.0
    #: With no highest frequency, the grid ends at this times N / 2T.
    nyquist_factor: float = 5.0
    #: "standard", "model", "log", "psd" or "scargle".
    normalization: str = "standard"
    #: The harmonics to fit.
    nterms: int = 1
    #: By default each band is fitted alone. Otherwise bands share `nterms`, and each adds this many.
    nterms_band: int | None = None
    fit_mean: bool = True
    center_data: bool = True
    #: How many of the highest peaks to report.
    peaks: int = 5
    #: Whether to return every power. If not, memory does not grow with the grid.
    keep_power: bool = True
    #: How many resamples to draw for false-alarm probabilities.
    bootstrap: int | None = None
    seed: int = 0
    #: How the sums are made: "auto", "direct" or "nufft". The powers agree.
    method: str = "auto"
    #: Which columns of a file or a table to read, as in "value=mag,band=filter".
    columns: str = ""
    #: Whether to keep the rows that their quality flags mark as bad.
    keep_flagged: bool = False
    device: str = "auto"
    precision: str | None = None

    @cached_property
    def _native_plan(self) -> _native.LspPlan:
        options = vars(self) | {"frequencies": optional("frequencies", self.frequencies, 1)}
        for pair in (["min_period", "max_frequency"], ["max_period", "min_frequency"]):
            given = [name for name in ("frequencies", "grid", *pair) if options[name] is not None]
            if len(given) > 1:
                raise ValueError(f"give {given[0]} or {given[1]}, not both")
            if given == pair[:1]:
                period = numbers(pair[0], options[pair[0]], 0)
                if not period > 0:
                    raise ValueError(f"{pair[0]} must be positive")
                options[pair[1]] = 1 / period
        return _native.LspPlan(options)

    def run(self, curves: Iterable[Curve] | Path, *, first_id: int = 0) -> list[Result]:
        """Each curve's periodogram: a `LightCurve`, a tuple (time, value[, error[, band]]), a table or a file.

        Each result has an `id`, which counts from `first_id` for curves that have none, and a `status`.
        If that is "ok", it also has the keys that `periodogram` gives; if not, it is the reason.
        """
        reading = Reading(columns=self.columns, keep_flagged=self.keep_flagged, keep_variability=True)
        return run_batches(self._native_plan.run, curves, reading, first_id)


def periodogram(
    time: Any,
    value: ArrayLike | None = None,
    error: ArrayLike | None = None,
    band: ArrayLike | None = None,
    **options: Any,
) -> Result:
    """The periodogram of one series, or of a table or a file given alone. The options are those of `Plan`.

    The result has the arrays `frequency` and `power`; the `peaks`, highest first, each with its `period`,
    `power` and `false_alarm_probability`; and the `fit` at the highest, whose waves number the `bands`.
    """
    return only(Plan(**options).run([single(time, value, error, band)]))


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
