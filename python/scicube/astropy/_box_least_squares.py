"""`BoxLeastSquares`"""

from typing import Any

import numpy as np

from .. import _native
from .._arrays import Array
from .._result import Result
from ._periodogram import Periodogram, dressed, plain

_METHODS = {None: "astropy", "fast": "astropy", "slow": "direct"}


class BoxLeastSquaresResults(Result):
    """`objective`, and the arrays `period`, `power`, `depth`, `depth_err`, `duration`, `transit_time`,
    `depth_snr` and `log_likelihood`."""


class BoxLeastSquares(Periodogram):
    """The box least squares periodogram of times `t`, fluxes `y` and their errors `dy`."""

    def _lengths(self, name: str, lengths: Any) -> Array:
        array = np.atleast_1d(np.abs(plain(name, lengths, self._time_unit)))
        if array.ndim != 1 or array.size == 0:
            raise ValueError(f"{name} must be 1-dimensional, and not empty")
        return array

    def _box(self, period: Any, duration: Any, transit_time: Any) -> dict[str, Any]:
        box = {
            "period": self._lengths("period", period)[0],
            "duration": self._lengths("duration", duration)[0],
        }
        if not box["duration"] < box["period"]:
            raise ValueError("the duration must be shorter than the period")
        return box | {"transit_time": self._elapsed("transit_time", transit_time).item()}

    def autoperiod(
        self,
        duration: Any,
        minimum_period: Any = None,
        maximum_period: Any = None,
        minimum_n_transit: int = 3,
        frequency_factor: float = 1.0,
    ) -> Any:
        """Periods, even in frequency, that are close enough for transits of this duration."""
        ends = [
            None if end is None else plain(name, end, self._time_unit).item()
            for name, end in (("minimum_period", minimum_period), ("maximum_period", maximum_period))
        ]
        durations = self._lengths("duration", duration)
        if ends[0] is not None and ends[1] is not None and ends[1] < ends[0]:
            ends.reverse()
        asked = {
            "durations": durations,
            "min_period": ends[0],
            "max_period": ends[1],
            "min_transits": minimum_n_transit,
            "frequency_factor": frequency_factor,
        }
        return dressed(_native.bls_periods(self._columns, asked), self._time_unit)

    def autopower(
        self,
        duration: Any,
        objective: str | None = None,
        method: str | None = None,
        oversample: int = 10,
        minimum_n_transit: int = 3,
        minimum_period: Any = None,
        maximum_period: Any = None,
        frequency_factor: float = 1.0,
    ) -> BoxLeastSquaresResults:
        """`power` at the periods of `autoperiod`."""
        periods = self.autoperiod(
            duration, minimum_period, maximum_period, minimum_n_transit, frequency_factor
        )
        return self.power(periods, duration, objective, method, oversample)

    def power(
        self,
        period: Any,
        duration: Any,
        objective: str | None = None,
        method: str | None = None,
        oversample: int = 10,
    ) -> BoxLeastSquaresResults:
        """The best box at each period. `objective` is "likelihood" or "snr"; `method` is "fast" or "slow"."""
        if method not in _METHODS:
            raise ValueError(f"method: unknown method {method!r}: use 'fast' or 'slow'")
        objective = "likelihood" if objective is None else objective
        lengths = {
            "periods": self._lengths("period", period),
            "durations": self._lengths("duration", duration),
        }
        asked = dict(
            self._target, objective=objective, method=_METHODS[method], oversample=int(oversample), peaks=1
        )
        found = _native.bls_spectrum(self._columns | lengths, asked)
        return BoxLeastSquaresResults(
            objective=objective,
            period=dressed(found["period"], self._time_unit),
            power=dressed(found["power"], self._power_unit(objective == "likelihood")),
            depth=dressed(found["depth"], self._value_unit),
            depth_err=dressed(found["depth_err"], self._value_unit),
            duration=dressed(found["duration"], self._time_unit),
            transit_time=self._moments(found["transit_time"]),
            depth_snr=dressed(found["depth_snr"], self._power_unit(False)),
            log_likelihood=dressed(found["log_likelihood"], self._power_unit(True)),
        )

    def transit_mask(self, t: Any, period: Any, duration: Any, transit_time: Any) -> Array:
        """Whether each time is in transit."""
        times = self._elapsed("t", t)
        return _native.bls_in_transit(
            dict(self._box(period, duration, transit_time), time=times.ravel())
        ).reshape(times.shape)

    def model(self, t_model: Any, period: Any, duration: Any, transit_time: Any) -> Any:
        """The best-fitting box's flux at these times."""
        levels = _native.bls_statistics(self._columns, self._box(period, duration, transit_time))
        inside = self.transit_mask(t_model, period, duration, transit_time)
        return dressed(np.where(inside, levels["flux_inside"], levels["flux_outside"]), self._value_unit)

    def compute_stats(self, period: Any, duration: Any, transit_time: Any) -> dict[str, Any]:
        """The numbers for vetting one box, under astropy's keys."""
        found = _native.bls_statistics(self._columns, self._box(period, duration, transit_time))
        times, counts, likelihoods = (
            np.array([transit[key] for transit in found["transits"]])
            for key in ("time", "count", "log_likelihood")
        )
        likelihood_unit = self._power_unit(True) if self.dy is None else None
        depths = ("depth", "depth_phased", "depth_half", "depth_odd", "depth_even")
        return {
            "transit_times": self._moments(times),
            "per_transit_count": counts,
            "per_transit_log_likelihood": dressed(likelihoods, likelihood_unit),
            **{
                name: tuple(dressed(part, self._value_unit) for part in found[name].values())
                for name in depths
            },
            "harmonic_amplitude": dressed(found["harmonic_amplitude"], self._value_unit),
            "harmonic_delta_log_likelihood": dressed(found["harmonic_delta_log_likelihood"], likelihood_unit),
        }
