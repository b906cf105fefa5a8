"""Lomb-Scargle periodograms. Frequencies are in cycles per day, or per unit of time for plain numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, numbers, optional
from ._curves import READING, Curve, LightCurve, Reading, run_batches, single
from ._keywords import documented, keywords
from ._result import Result, only
from ._warm import Warm

__all__ = ["Plan", "false_alarm_level", "false_alarm_probability", "periodogram"]

_of_periodogram = documented(
    "lsp",
    **READING,
    frequencies="Any frequencies, in any order",
    samples_per_peak="The step in frequency is 1 / (this times the span); by default, 5 for each harmonic",
    nterms="The harmonics to fit",
    nterms_band="By default each band is fitted alone. Otherwise bands share `nterms`, and each adds this many",
    fit_mean="Whether the offset is fitted along with the sinusoids",
    center_data="Whether the weighted mean is taken away first; `fit_mean` implies it",
    segment="A label for each row's instrument or sector, each of which gets an offset of its own",
    regularization="With `nterms_band`, astropy's `reg_base` and `reg_band`",
    refine="Whether to refine the highest peaks and give the `solution`",
    keep_amplitudes="Whether prewhitening gives the arrays `amplitude` and `residual_amplitude`",
    keep_power="Whether to return every power. If not, memory does not grow with the grid",
)


@_of_periodogram
@dataclass(frozen=True, kw_only=True)
class Plan(Warm):
    """The options of a periodogram, to run on any number of series.

    Give `frequencies`, a `grid`, or the ends of an automatic grid; the default suits each series' times.
    """

    frequencies: ArrayLike | None = None
    grid: tuple[float, float, int] | None = None
    min_frequency: float | None = None
    max_frequency: float | None = None
    min_period: float | None = None
    max_period: float | None = None
    samples_per_peak: float | None = None
    nyquist_factor: float | None = None
    normalization: str = "standard"
    nterms: int = 1
    nterms_band: int | None = None
    regularization: tuple[float, float] = (0.0, 1e-6)
    trend: int | None = None
    velocities: bool = False
    no_offsets: bool = False
    fit_mean: bool = True
    center_data: bool = True
    peaks: int = 5
    false_alarm: str | None = None
    refine: bool = True
    most_harmonics: int = 8
    prewhiten: int | str | None = None
    snr: float | None = None
    keep_amplitudes: bool = False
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
        changes: dict[str, Any] = {"velocities": True} if self.velocities else {}
        changes |= {"segment": None} if self.no_offsets else {}
        return run_batches(
            lambda batch: self._native_plan.run([curve | changes for curve in batch]),
            curves,
            reading,
            first_id,
        )


@_of_periodogram
def periodogram(
    time: Any,
    value: ArrayLike | None = None,
    error: ArrayLike | None = None,
    band: ArrayLike | None = None,
    *,
    segment: ArrayLike | None = None,
    frequencies: ArrayLike | None = None,
    grid: tuple[float, float, int] | None = None,
    min_frequency: float | None = None,
    max_frequency: float | None = None,
    min_period: float | None = None,
    max_period: float | None = None,
    samples_per_peak: float | None = None,
    nyquist_factor: float | None = None,
    normalization: str = "standard",
    nterms: int = 1,
    nterms_band: int | None = None,
    regularization: tuple[float, float] = (0.0, 1e-6),
    trend: int | None = None,
    velocities: bool = False,
    no_offsets: bool = False,
    fit_mean: bool = True,
    center_data: bool = True,
    peaks: int = 5,
    false_alarm: str | None = None,
    refine: bool = True,
    most_harmonics: int = 8,
    prewhiten: int | str | None = None,
    snr: float | None = None,
    keep_amplitudes: bool = False,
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

    The result has the arrays `frequency` and `power`; the `solution`, whose `frequency`, `period`, `amplitude`
    and `phase` each have an `_error`; the `peaks` of the grid, highest first; and the `fit` at the highest.
    The solution and each peak have a `false_alarm_probability`. Their `band` and `segment` are places in
    `bands` and `segments`. With `prewhiten` it has the `modes`, and the `residuals` of the `rows` used.
    """
    plan = Plan(**keywords(locals(), "time", "value", "error", "band", "segment"))
    curve = single(time, value, error, band)
    if segment is not None:
        if not isinstance(curve, LightCurve):
            raise TypeError("segment: a table's or a file's segments come from its own columns")
        curve = replace(curve, segment=segment)
    return only(plan.run([curve]))


def _false_alarm(found: Result, answer: str, values: ArrayLike, method: str) -> Array:
    if found.false_alarm is None:
        raise ValueError("the formulas need centred data, and more points than unknowns: use bootstrap=")
    given = numbers("the values", values)
    options = {"formulas": found.false_alarm, "answer": answer, "values": given.ravel(), "method": method}
    return _native.lsp_false_alarm(options).reshape(given.shape)[()]


def false_alarm_probability(found: Result, power: ArrayLike, method: str = "baluev") -> Array:
    """The chance that white noise makes a highest peak of this power, by "baluev", "davies", "naive" or "single"."""
    return _false_alarm(found, "probability", power, method)


def false_alarm_level(found: Result, probability: ArrayLike, method: str = "baluev") -> Array:
    """The power that has this false-alarm probability."""
    return _false_alarm(found, "level", probability, method)
