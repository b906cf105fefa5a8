"""`LombScargle`"""

from typing import Any, ClassVar

import numpy as np

from .. import _native, lsp
from .._arrays import Array, unit_of
from .._result import Result, only, result
from ._periodogram import Periodogram, dressed, plain

_Keywords = dict[str, Any] | None

#: The last plan, with its options and its frequencies, since calls come in loops.
_last: list[tuple[tuple[Any, ...], _native.LspPlan]] = []
#: A plan holds its frequencies, and with more of them it costs little beside its run.
_MOST_KEPT_FREQUENCIES = 100_000
_METHODS = ["auto", "slow", "chi2", "cython", "fast", "fastchi2", "scipy"]
#: These tune astropy's approximations, and ours are exact without them.
_TUNING = {"use_fft", "algorithm", "trig_sum_kwds"}
#: The formulas are asked for by name afterwards, and nothing is refined.
_PLAIN: dict[str, Any] = {"peaks": 1, "refine": False, "false_alarm": "baluev"}


def _plan(options: dict[str, Any], kind: str, given: Any) -> _native.LspPlan:
    """`kind` is "grid" or "frequencies"."""
    values = np.asarray(given)
    is_kept = values.size <= _MOST_KEPT_FREQUENCIES
    key = (options, kind, is_kept and values.tobytes())
    for earlier, plan in _last[:]:
        if earlier == key:
            return plan
    plan = lsp.Plan(**options, **{kind: given})._native_plan
    _last[:] = [(key, plan)] if is_kept else []
    return plan


def waves(cycles: Array, harmonics: int, with_constant: bool) -> Array:
    """The columns 1, sin x, cos x, sin 2x and so on."""
    angle = 2 * np.pi * np.ravel(cycles)
    columns = [wave(harmonic * angle) for harmonic in range(1, harmonics + 1) for wave in (np.sin, np.cos)]
    return np.column_stack([np.ones_like(angle), *columns])[:, 0 if with_constant else 1 :]


def _with_unit(name: str, given: Any, unit: Any, other: str) -> Array:
    """Unlike `plain`, it takes no bare number for one with a dimension."""
    if unit_of(given) is None and unit is not None and not unit.is_equivalent(""):
        raise ValueError(f"{name} needs a unit, since {other} has one")
    return plain(name, given, unit)


def _refuse(keywords: _Keywords) -> None:
    if keywords:
        raise NotImplementedError(f"method_kwds: scicube has no option {', '.join(keywords)}")


class LombScargle(Periodogram):
    """The Lomb-Scargle periodogram of times `t`, values `y` and their errors `dy`.

    Every `method` gives the powers of astropy's exact ones, in less time than its approximate ones.
    """

    available_methods: ClassVar[list[str]] = _METHODS

    def __init__(
        self,
        t: Any,
        y: Any,
        dy: Any = None,
        fit_mean: bool = True,
        center_data: bool = True,
        nterms: int = 1,
        normalization: str = "standard",
        *,
        device: str = "auto",
        precision: str | None = None,
    ) -> None:
        self.fit_mean, self.center_data = fit_mean, center_data
        self.nterms, self.normalization = nterms, normalization
        # One argument with a unit makes every result a Quantity.
        units = [unit_of(given) for given in (t, y, dy)]
        self._no_unit = next((unit**0 for unit in units if unit is not None), None)
        super().__init__(t, y, dy, device=device, precision=precision)
        if self._time_unit is None:
            self._time_unit = self._no_unit
        else:
            self._no_unit = self._time_unit**0

    @property
    def _value_unit(self) -> Any:
        return self._no_unit if unit_of(self.y) is None else unit_of(self.y)

    def _errors(self, unit: Any) -> Array:
        return _with_unit("dy", self.dy, unit, "y")

    @property
    def _frequency_unit(self) -> Any:
        return None if self._time_unit is None else self._time_unit**-1

    def _frequencies(self, name: str, given: Any) -> Array:
        return _with_unit(name, given, self._frequency_unit, "t")

    def _elapsed(self, name: str, times: Any) -> Array:
        if self._origin is None and not hasattr(times, "jd1"):
            return _with_unit(name, times, self._time_unit, "the periodogram's t")
        return super()._elapsed(name, times)

    def _model(self) -> dict[str, Any]:
        return {
            "nterms": self.nterms,
            "nterms_band": None,
            "fit_mean": bool(self.fit_mean),
            "center_data": bool(self.center_data),
        }

    def _run(self, **options: Any) -> Result:
        options.setdefault("normalization", self.normalization)
        plan = lsp.Plan(**(self._model() | self._target | _PLAIN | options))
        return only([result(found) for found in plan._native_plan.run([self._columns])])

    def _powers(self, options: dict[str, Any], kind: str, given: Any) -> Array:
        if options["nterms"] == 0 and not options["nterms_band"]:
            if not self.fit_mean:
                raise ValueError("nterms=0 needs fit_mean, or nothing is fitted")
            return np.zeros(given[2] if kind == "grid" else len(given))
        return _plan(options | self._target | _PLAIN, kind, given).power(self._columns)

    def _power_at(self, frequency: Any, options: dict[str, Any]) -> Any:
        given = np.abs(self._frequencies("frequency", frequency))
        if options.get("method") == "nufft" and not self._is_even(given.ravel()):
            options = options | {"method": "auto"}
        return self._powers(options, "frequencies", given.ravel()).reshape(given.shape)[()]

    def _is_even(self, frequencies: Array) -> bool:
        """To well within the phase that the transform allows."""
        even = (
            np.linspace(frequencies[0], frequencies[-1], len(frequencies)) if len(frequencies) > 1 else np.nan
        )
        span = np.nanmax(self._times) - np.nanmin(self._times)
        return bool(np.abs(frequencies - even).max(initial=0) * span * self.nterms < 1e-10)

    def _options(self, method: str, method_kwds: _Keywords, normalization: str | None) -> dict[str, Any]:
        if method not in _METHODS:
            raise ValueError(f"method: unknown method {method!r}: use one of {_METHODS}")
        if self.nterms != 1 and method not in ("auto", "chi2", "fastchi2"):
            raise ValueError(f"method: {method!r} is for nterms=1: use 'auto', 'chi2' or 'fastchi2'")
        keywords = method_kwds or {}
        _refuse({name: value for name, value in keywords.items() if name not in _TUNING})
        sums = "direct" if not keywords.get("use_fft", True) else "nufft" if "fast" in method else "auto"
        return self._model() | {"normalization": normalization or self.normalization, "method": sums}

    def _with_power_unit(self, power: Any, options: dict[str, Any]) -> Any:
        return dressed(power, self._power_unit(options["normalization"] == "psd"))

    def _grid(
        self, samples_per_peak: float, nyquist_factor: float, minimum: Any, maximum: Any
    ) -> tuple[float, float, int]:
        ends = [
            None if end is None else self._frequencies(name, end)
            for name, end in (("minimum_frequency", minimum), ("maximum_frequency", maximum))
        ]
        asked = {
            "samples_per_peak": samples_per_peak,
            "nyquist_factor": nyquist_factor,
            "min_frequency": ends[0],
            "max_frequency": ends[1],
        }
        first, step, count = _native.lsp_grid(self._columns, asked)
        if ends[1] is not None and unit_of(maximum) is not None:
            # astropy rounds the number of steps in the maximum's own unit, and then cuts it to a whole one.
            scale = float(self._frequencies("maximum_frequency", 1 * maximum.unit))
            count = 1 + int(round(float(ends[1] - first) / step / scale) * scale)
        return first, step, count

    def autofrequency(
        self,
        samples_per_peak: float = 5,
        nyquist_factor: float = 5,
        minimum_frequency: Any = None,
        maximum_frequency: Any = None,
        return_freq_limits: bool = False,
    ) -> Any:
        """Even frequencies that resolve every peak; or only the first and the last of them."""
        first, step, count = self._grid(
            samples_per_peak, nyquist_factor, minimum_frequency, maximum_frequency
        )
        ranks = np.array([0, count - 1]) if return_freq_limits else np.arange(count)
        frequencies = dressed(first + step * ranks, self._frequency_unit)
        if self._frequency_unit is not None and unit_of(minimum_frequency) is not None:
            frequencies = frequencies.to(minimum_frequency.unit)
        return tuple(frequencies) if return_freq_limits else frequencies

    def autopower(
        self,
        method: str = "auto",
        method_kwds: _Keywords = None,
        normalization: str | None = None,
        samples_per_peak: float = 5,
        nyquist_factor: float = 5,
        minimum_frequency: Any = None,
        maximum_frequency: Any = None,
    ) -> tuple[Any, Any]:
        """The frequencies of `autofrequency`, and their powers."""
        extent = (samples_per_peak, nyquist_factor, minimum_frequency, maximum_frequency)
        options = self._options(method, method_kwds, normalization)
        power = self._powers(options, "grid", self._grid(*extent))
        return self.autofrequency(*extent), self._with_power_unit(power, options)

    def power(
        self,
        frequency: Any,
        normalization: str | None = None,
        method: str = "auto",
        assume_regular_frequency: bool = False,
        method_kwds: _Keywords = None,
    ) -> Any:
        """The power at each frequency. An even grid is noticed, whatever `assume_regular_frequency` says."""
        options = self._options(method, method_kwds, normalization)
        return self._with_power_unit(self._power_at(frequency, options), options)

    def _fit(self, frequency: Any, times: Array) -> tuple[Array, Array]:
        if self.nterms == 0:
            mean = self._mean() if self.fit_mean or self.center_data else 0.0
            return np.full(times.shape, mean), np.array([mean])
        return _native.lsp_fit(
            self._columns | {"at": times},
            dict(self._model(), frequency=self._frequencies("frequency", frequency).item()),
        )

    def model(self, t: Any, frequency: Any) -> Any:
        """The best fit at one frequency, at the times `t`."""
        times = self._elapsed("t", t)
        return dressed(self._fit(frequency, times.ravel())[0].reshape(times.shape), self._value_unit)

    def _mean(self) -> float:
        columns = self._columns
        return float(
            np.average(columns["value"], weights=None if self.dy is None else columns["error"] ** -2)
        )

    def _offset(self) -> float:
        return self._mean() if self.center_data else 0.0

    def offset(self) -> Any:
        """The weighted mean that `center_data` takes away."""
        return dressed(self._offset(), self._value_unit)

    def model_parameters(self, frequency: Any, units: bool = True) -> Any:
        """With `fit_mean`, the fitted offset less `offset()`; then the sine and cosine of each harmonic."""
        parameters = self._fit(frequency, np.empty(0))[1]
        parameters[0] -= self._offset()
        return dressed(parameters[0 if self.fit_mean else 1 :], self._value_unit if units else None)

    def design_matrix(self, frequency: Any, t: Any = None) -> Array:
        """A column for each of `model_parameters`: at the times `t`, or at the rows' own and over their errors."""
        times = self._columns["time"] if t is None else self._elapsed("t", t)
        matrix = waves(
            plain("frequency", frequency, self._frequency_unit) * times, self.nterms, self.fit_mean
        )
        errors: Array | None = self._columns["error"] if t is None else None
        return matrix if errors is None else matrix / errors[:, None]

    def _noise(self, highest: float) -> Result:
        """A periodogram that ends at this frequency, for its formulas."""
        if self.nterms != 1 or not (self.fit_mean or self.center_data):
            raise NotImplementedError("the statistics need nterms=1, and fit_mean or center_data")
        return self._run(frequencies=[highest])

    def distribution(self, power: Any, cumulative: bool = False) -> Any:
        """The density of the power of noise at one frequency, or the chance of a lower power."""
        noise, powers = self._noise(self._grid(1, 1, None, None)[0]), plain("power", power, unit_of(power))
        return (
            1 - lsp.false_alarm_probability(noise, powers, "single")
            if cumulative
            else lsp._false_alarm(noise, "density", powers, "single")
        )

    def _false_alarm(
        self,
        answer: str,
        values: Any,
        method: str,
        extent: tuple[float, float, Any, Any],
        method_kwds: _Keywords,
    ) -> Any:
        first, step, count = self._grid(*extent)
        highest, given, keywords = (
            first + step * (count - 1),
            plain("the values", values, unit_of(values)),
            dict(method_kwds or {}),
        )
        noise = self._noise(highest)
        if method != "bootstrap":
            _refuse(keywords)
            return dressed(
                lsp._false_alarm(noise, answer, given, method),
                None if unit_of(values) is None else values.unit**0,
            )
        draws, generator = (
            keywords.pop("n_bootstraps", 1000),
            np.random.default_rng(keywords.pop("random_seed", None)),
        )
        _refuse(keywords)
        # astropy's own draws and grid, so that a seed gives its numbers.
        rows = generator.integers(0, noise.points, (draws, noise.points)).astype(np.uint32)
        maxima = np.sort(
            self._run(
                bootstrap=rows, max_frequency=highest, nyquist_factor=5, keep_power=False, fit_mean=True
            ).bootstrap.maxima
        )
        if answer == "level":
            return maxima[np.clip(((1 - given) * draws).astype(int), 0, draws - 1)]
        return 1 - np.searchsorted(maxima, given) / draws

    def false_alarm_probability(
        self,
        power: Any,
        method: str = "baluev",
        samples_per_peak: float = 5,
        nyquist_factor: float = 5,
        minimum_frequency: Any = None,
        maximum_frequency: Any = None,
        method_kwds: _Keywords = None,
    ) -> Any:
        """The chance that noise makes so high a peak, by "baluev", "davies", "naive", "single" or "bootstrap"."""
        return self._false_alarm(
            "probability",
            power,
            method,
            (samples_per_peak, nyquist_factor, minimum_frequency, maximum_frequency),
            method_kwds,
        )

    def false_alarm_level(
        self,
        false_alarm_probability: Any,
        method: str = "baluev",
        samples_per_peak: float = 5,
        nyquist_factor: float = 5,
        minimum_frequency: Any = None,
        maximum_frequency: Any = None,
        method_kwds: _Keywords = None,
    ) -> Any:
        """The power that has this false-alarm probability."""
        return self._false_alarm(
            "level",
            false_alarm_probability,
            method,
            (samples_per_peak, nyquist_factor, minimum_frequency, maximum_frequency),
            method_kwds,
        )
