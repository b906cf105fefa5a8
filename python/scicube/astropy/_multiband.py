"""`LombScargleMultiband`"""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from .. import _native
from .._arrays import Array, spread, unit_of
from ._lomb_scargle import LombScargle, waves
from ._periodogram import dressed, plain, times_of

#: The least ridge that the kernels take, as a share of the trace. It stands in for none.
_LEAST_RIDGE = 1e-12
#: Under this ridge, the bands' offsets are as good as free.
_WEAK_RIDGE = 1e-5


class LombScargleMultiband(LombScargle):
    """The periodogram of times `t`, values `y` and errors `dy` in several `bands`.

    "flexible" fits `nterms_base` harmonics to all bands, and an offset and `nterms_band` more to each.
    "fast" fits `nterms_base` harmonics to each band alone.
    """

    available_methods: ClassVar[list[str]] = ["fast", "flexible"]

    def __init__(
        self,
        t: Any,
        y: Any,
        bands: Any,
        dy: Any = None,
        normalization: str = "standard",
        nterms_base: int = 1,
        nterms_band: int = 1,
        reg_base: float | None = None,
        reg_band: float | None = 1e-6,
        regularize_by_trace: bool = True,
        center_data: bool = True,
        fit_mean: bool = True,
        *,
        device: str = "auto",
        precision: str | None = None,
    ) -> None:
        self.bands = np.asarray(bands)
        self.nterms_base, self.nterms_band = nterms_base, nterms_band
        self.reg_base, self.reg_band, self.regularize_by_trace = reg_base, reg_band, regularize_by_trace
        super().__init__(
            t, y, dy, fit_mean, center_data, nterms_base, normalization, device=device, precision=precision
        )

    @classmethod
    def from_timeseries(  # type: ignore[override]
        cls,
        timeseries: Any,
        signal_column: Sequence[str] | None = None,
        uncertainty_column: Sequence[str] | None = None,
        band_labels: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> Self:
        """From a column for each band of a `TimeSeries` or a `BinnedTimeSeries`. Times become modified Julian dates."""
        if signal_column is None:
            raise ValueError("signal_column must name a column for each band")
        labels = signal_column if band_labels is None else band_labels
        for name, given in (("band_labels", labels), ("uncertainty_column", uncertainty_column)):
            if given is not None and len(given) != len(signal_column):
                raise ValueError(f"{name} must be as long as signal_column")
        time, unit = times_of(timeseries), unit_of(timeseries[signal_column[0]])
        columns = [
            np.concatenate([plain(name, timeseries[name], unit) for name in names])
            for names in (signal_column, uncertainty_column)
            if names is not None
        ]
        kept = np.isfinite(columns).all(axis=0)
        y, *dy = (dressed(column[kept], unit) for column in columns)
        t = np.tile(time.mjd, len(labels))[kept] * (time[:1] - time[:1]).to("d").unit
        return cls(t, y, np.repeat(labels, len(time))[kept], *dy, **kwargs)

    def _given(self) -> dict[str, Array]:
        given = super()._given()
        places = np.unique(self.bands, return_inverse=True)[1].reshape(np.shape(self.bands))
        return given | {"band": spread("bands", places.astype(np.uint32), len(given["time"]), "rows")}

    def _grid(
        self, samples_per_peak: float, nyquist_factor: float, minimum: Any, maximum: Any
    ) -> tuple[float, float, int]:
        """Worked out in days, so that a count halfway between two is the same in any unit."""
        unit = self._time_unit
        days = unit.to("d") if unit is not None and unit.is_equivalent("d") else 1
        asked = {"samples_per_peak": samples_per_peak, "nyquist_factor": nyquist_factor}
        for key, end in (("min_frequency", minimum), ("max_frequency", maximum)):
            if end is not None:
                asked[key] = self._frequencies(key, end).item() / days
        first, step, count = _native.lsp_grid({"time": days * self._columns["time"]}, asked)
        return first * days, step * days, count

    def _ridges(self, weights: Array) -> Array:
        """On the shared columns and on each band's own, as shares of the normal matrix's trace."""
        trace = weights.sum() * (self.nterms_base + self.nterms_band + 2)
        ridges = np.array([self.reg_base or 0, self.reg_band or 0]) / (
            1 if self.regularize_by_trace else trace
        )
        return np.asarray(np.maximum(ridges, [0, _LEAST_RIDGE]))

    def _rows(self) -> tuple[Array, Array, Array, Array]:
        """The times, the values, the weights and the places of the bands."""
        columns = self._columns
        weights = np.ones_like(columns["time"]) if columns["error"] is None else columns["error"] ** -2.0
        return columns["time"], columns["value"], weights, columns["band"]

    def _means(self) -> Array:
        """Each band's weighted mean."""
        _, values, weights, bands = self._rows()
        sums = [
            np.bincount(bands, terms, len(np.unique(self.bands))) for terms in (weights * values, weights)
        ]
        return np.asarray(sums[0] / np.where(sums[1] > 0, sums[1], 1))

    def _flexible_power(self, frequency: Any) -> Any:
        if self.nterms_base == self.nterms_band == 0:
            raise ValueError("nterms_base and nterms_band cannot both be 0")
        _, values, weights, bands = self._rows()
        ridges = self._ridges(weights)
        model = {"nterms": self.nterms_base, "nterms_band": self.nterms_band, "regularization": tuple(ridges)}
        power = self._power_at(frequency, model | {"normalization": "standard"})
        if self.center_data:
            return power
        if ridges.max() > _WEAK_RIDGE:
            raise NotImplementedError(f"center_data=False needs reg_base and reg_band under {_WEAK_RIDGE}")
        # The offsets then explain the means too.
        return 1 - (1 - power) * (weights @ (values - self._means()[bands]) ** 2) / (weights @ values**2)

    def power(  # type: ignore[override]
        self,
        frequency: Any,
        method: str = "flexible",
        sb_method: str = "auto",
        normalization: str | None = "standard",
    ) -> Any:
        """The power at each frequency. As in astropy, that of "flexible" is always the standard one."""
        if method not in self.available_methods:
            raise ValueError(f"method: unknown method {method!r}: use one of {self.available_methods}")
        if method == "flexible":
            return dressed(self._flexible_power(frequency), self._power_unit(False))
        self.nterms = self.nterms_base
        return super().power(frequency, normalization, sb_method)

    def autopower(  # type: ignore[override]
        self,
        method: str = "flexible",
        sb_method: str = "auto",
        normalization: str | None = "standard",
        samples_per_peak: float = 5,
        nyquist_factor: float = 5,
        minimum_frequency: Any = None,
        maximum_frequency: Any = None,
    ) -> tuple[Any, Any]:
        """The frequencies of `autofrequency`, and their powers."""
        frequency = self.autofrequency(samples_per_peak, nyquist_factor, minimum_frequency, maximum_frequency)
        if self._frequency_unit is not None:
            frequency = frequency.to(self._frequency_unit)
        return frequency, self.power(frequency, method, sb_method, normalization)

    def _places(self, bands_fit: Any) -> Array:
        """Of the bands asked for among all, which are in sorted order."""
        known = np.unique(self.bands)
        wanted = known if bands_fit is None else np.atleast_1d(bands_fit)
        if not np.isin(wanted, known).all():
            raise ValueError(f"bands_fit must be among the bands, which are {known.tolist()}")
        return np.searchsorted(known, wanted)

    def _design(self, frequency: Any, times: Array, bands: Array) -> Array:
        cycles = plain("frequency", frequency, self._frequency_unit) * times
        own = waves(cycles, self.nterms_band, True)
        of_bands = [own * (bands == band)[:, None] for band in range(len(np.unique(self.bands)))]
        return np.hstack([waves(cycles, self.nterms_base, True), *of_bands])

    def design_matrix(self, frequency: Any, t_fit: Any = None, bands_fit: Any = None) -> Array:
        """A column for each of `model_parameters`: at `t_fit` for each band in turn, or at the rows' own
        times and over their errors."""
        if t_fit is None:
            times, _, weights, bands = self._rows()
            return np.asarray(self._design(frequency, times, bands) * np.sqrt(weights)[:, None])
        times, places = self._elapsed("t", t_fit).ravel(), self._places(bands_fit)
        return self._design(frequency, np.tile(times, len(places)), np.repeat(places, len(times)))

    def offset(self, t_fit: Any = None, bands_fit: Any = None) -> Any:
        """The means that `center_data` takes away, for the rows of `design_matrix`."""
        if not self.center_data:
            return 0
        bands = self._rows()[3] if t_fit is None else np.repeat(self._places(bands_fit), np.size(t_fit))
        return dressed(self._means()[bands], self._value_unit)

    def model_parameters(self, frequency: Any, units: bool = True) -> Any:
        """The shared offset, sines and cosines, and then each band's own."""
        _, values, weights, bands = self._rows()
        design = self.design_matrix(self._frequencies("frequency", frequency))
        shared = np.arange(design.shape[1]) <= 2 * self.nterms_base
        ridges = np.where(shared, *self._ridges(weights)) * np.sum(design**2)
        centred = values - self._means()[bands] if self.center_data else values
        right = np.concatenate([centred * np.sqrt(weights), np.zeros_like(ridges)])
        parameters = np.linalg.lstsq(np.vstack([design, np.diag(np.sqrt(ridges))]), right, rcond=None)[0]
        return dressed(parameters, self._value_unit if units else None)

    def model(self, t: Any, frequency: Any, bands_fit: Any = None) -> Any:
        """The best flexible fit at one frequency: a row for each band, at the times `t`."""
        values = self.design_matrix(frequency, t, bands_fit) @ self.model_parameters(frequency, units=False)
        places = self._places(bands_fit)
        means = self._means()[places, None] if self.center_data else 0
        return dressed(values.reshape(len(places), -1) + means, self._value_unit)

    def false_alarm_probability(self) -> NoReturn:  # type: ignore[override]
        """Not implemented, as in astropy."""
        raise NotImplementedError("for false alarms in several bands, use scicube.lsp.periodogram")

    false_alarm_level = distribution = false_alarm_probability  # type: ignore[assignment]
