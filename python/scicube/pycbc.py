"""PyCBC's `match` and its kin, with their signatures and results. PyCBC itself is not needed."""

import math
import sys
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, numbers

__all__ = ["match", "matched_filter", "optimized_match", "overlap", "overlap_cplx", "sigma", "sigmasq"]

#: The last plan, with its options and its noise, since calls come in loops.
_last: list[tuple[dict[str, Any], Array, _native.MatchPlan]] = []


def _spectrum(name: str, series: Any) -> tuple[Array, float]:
    if not hasattr(series, "delta_f"):
        raise TypeError(f"{name} must be a TimeSeries or a FrequencySeries; scicube.match takes plain arrays")
    # In this order, since asking PyCBC for the frequencies takes longer than a match.
    if np.iscomplexobj(series) or hasattr(series, "sample_frequencies"):
        return numbers(name, series, 2, complex), float(series.delta_f)
    asked = {
        "series": numbers(name, series, 2),
        "sample_rate": 1 / float(series.delta_t),
        "length": len(series),
    }
    return _native.match_spectra(asked), float(series.delta_f)


def _plan(options: dict[str, Any], density: Array) -> _native.MatchPlan:
    for earlier, earlier_density, plan in _last[:]:
        if earlier == options and np.array_equal(earlier_density, density):
            return plan
    # A match does not depend on the noise's scale, and on this one it cannot be taken for an ASD.
    scaled = density / density[density > 0].min(initial=np.inf)
    rows = np.column_stack([options["f_low"] + np.arange(len(density) + 1), np.append(scaled, scaled[-1])])
    plan = _native.MatchPlan({"psd": rows, "asd": None}, options)
    _last[:] = [(options, density.copy(), plan)]
    return plan


class _Band:
    """Some series as spectra, with the bins between two cutoffs and the noise's density in them."""

    def __init__(self, vectors: dict[str, Any], psd: Any, low: float | None, high: float | None) -> None:
        spectra, steps = zip(*(_spectrum(name, own) for name, own in vectors.items()), strict=True)
        first, self.delta_f = next(iter(vectors)), steps[0]
        if len({spectrum.shape for spectrum in spectra}) > 1:
            raise ValueError(f"{' and '.join(vectors)} must have the same length")
        for name, step in (*zip(vectors, steps, strict=True), ("psd", getattr(psd, "delta_f", steps[0]))):
            if abs(step - self.delta_f) > 1e-7 * self.delta_f:
                raise ValueError(f"{name} has a delta_f of {step}, and {first} one of {self.delta_f}")
        self.last = spectra[0].shape[1] - 1
        start = int(low / self.delta_f) if low else 1
        self.end = min(int(high / self.delta_f), self.last) if high else self.last
        if not 0 <= start < self.end:
            raise ValueError("low_frequency_cutoff and high_frequency_cutoff must enclose some bins")
        values = np.ones(self.end) if psd is None else np.asarray(psd)
        density = values[start : self.end]
        is_usable = len(density) == self.end - start and not density.imag.any() and (density.real > 0).all()
        if not (is_usable and np.isfinite(density.real).any()):
            raise ValueError("psd must be positive from low_frequency_cutoff to high_frequency_cutoff")
        # Bins of infinite noise have no weight.
        silent = int(np.argmax(np.isfinite(density.real)))
        self.start, self.density = start + silent, numbers("psd", density.real[silent:], 1)
        self.spectra = [spectrum[:, : self.end] for spectrum in spectra]

    def terms(self, first: int, second: int) -> Array:
        """Those of the inner product of two of the series."""
        own, other = (self.spectra[place][0, self.start :] for place in (first, second))
        return np.asarray(4 * self.delta_f * own.conj() * (other / self.density))

    def sigma(self, place: int) -> float:
        return float(np.sqrt(self.terms(place, place).real.sum()))

    def overlaps(self) -> Array:
        """The inner product of the first two at each lag."""
        return np.fft.ifft(np.pad(self.terms(0, 1), (self.start, 0)), 2 * self.last, norm="forward")


def _peak_with_bin_0(band: _Band, has_parabola: bool) -> tuple[float, float, float]:
    """The match, the delay and the phase on the grid, for a band that a plan cannot have."""
    overlaps = band.overlaps() / (band.sigma(0) * band.sigma(1))
    lag = int(np.argmax(np.abs(overlaps)))
    left, centre, right = np.abs(overlaps.take([lag - 1, lag, lag + 1], mode="wrap"))
    offset = 0.5 * (right - left) / (2 * centre - left - right) if has_parabola else 0.0
    return (
        centre + 0.25 * (right - left) * offset,
        (lag + offset) / len(overlaps),
        float(np.angle(overlaps[lag])),
    )


def _match(
    vectors: tuple[Any, Any],
    psd: Any,
    cutoffs: tuple[float | None, float | None],
    norms: tuple[float | None, float | None],
    **options: Any,
) -> tuple[float, float, float, int]:
    """The match, the lag in samples, the phase and the number of samples."""
    band = _Band({"vec1": vectors[0], "vec2": vectors[1]}, psd, *cutoffs)
    # A plan's band starts above 0 Hz. Moving all bins up by one changes only the phase, and the grid.
    shift = int(band.start == 0)
    if shift and options["maximum"] != "continuous":
        value, delay, phase = _peak_with_bin_0(band, options["maximum"] == "parabola")
    else:
        # Frequencies count in bins, so that no cutoff is rounded twice.
        ends = {"f_low": band.start + shift, "f_high": band.last + shift}
        plan = _plan(dict(options, **ends, delta_f=1, exhaustive=False), band.density)
        first, second = (np.pad(own, ((0, 0), (1, 0))) if shift else own for own in band.spectra)
        value, delay, phase = (
            float(part[0, 0]) for part in plan.pairs({"first": first, "second": second, "delta_f": 1})
        )
        phase = math.remainder(phase - 2 * math.pi * shift * delay, 2 * math.pi)
    for place, norm in enumerate(norms):
        if norm is not None:
            value *= band.sigma(place) / math.sqrt(norm)
    return value, delay * 2 * band.last, phase, 2 * band.last


def _wrapped(lag: float, samples: int) -> float:
    """As PyCBC counts it: the nearest sample lies from 0 to `samples` - 1."""
    return lag - round(lag) + round(lag) % samples


def match(
    vec1: Any,
    vec2: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
    v1_norm: float | None = None,
    v2_norm: float | None = None,
    subsample_interpolation: bool = False,
    return_phase: bool = False,
    *,
    device: str = "auto",
    precision: str | None = None,
) -> tuple[float, ...]:
    """The match of two time or frequency series, the samples by which the second is later, and perhaps the phase.

    For many pairs, `scicube.match.pairs` is far quicker than a loop over this.
    """
    value, lag, phase, samples = _match(
        (vec1, vec2),
        psd,
        (low_frequency_cutoff, high_frequency_cutoff),
        (v1_norm, v2_norm),
        maximum="parabola" if subsample_interpolation else "grid",
        device=device,
        precision=precision,
    )
    index = _wrapped(lag, samples) if subsample_interpolation else round(lag) % samples
    return (value, index, phase) if return_phase else (value, index)


def optimized_match(
    vec1: Any,
    vec2: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
    v1_norm: float | None = None,
    v2_norm: float | None = None,
    return_phase: bool = False,
    *,
    device: str = "auto",
    precision: str | None = None,
) -> tuple[float, ...]:
    """The same at any real delay. As in PyCBC, its phase has the opposite sign to that of `match`."""
    value, lag, phase, samples = _match(
        (vec1, vec2),
        psd,
        (low_frequency_cutoff, high_frequency_cutoff),
        (v1_norm, v2_norm),
        maximum="continuous",
        device=device,
        precision=precision,
    )
    return (value, _wrapped(lag, samples), -phase) if return_phase else (value, _wrapped(lag, samples))


def sigmasq(
    htilde: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
) -> float:
    """The square of a waveform's optimal SNR."""
    return sigma(htilde, psd, low_frequency_cutoff, high_frequency_cutoff) ** 2


def sigma(
    htilde: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
) -> float:
    """A waveform's optimal SNR."""
    return _Band({"htilde": htilde}, psd, low_frequency_cutoff, high_frequency_cutoff).sigma(0)


def overlap_cplx(
    vec1: Any,
    vec2: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
    normalized: bool = True,
) -> complex:
    """The inner product of two series as they stand, with no search for a delay or a phase."""
    band = _Band({"vec1": vec1, "vec2": vec2}, psd, low_frequency_cutoff, high_frequency_cutoff)
    return complex(band.terms(0, 1).sum()) / (band.sigma(0) * band.sigma(1) if normalized else 1)


def overlap(
    vec1: Any,
    vec2: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
    normalized: bool = True,
) -> float:
    """The real part of that."""
    return overlap_cplx(vec1, vec2, psd, low_frequency_cutoff, high_frequency_cutoff, normalized).real


def matched_filter(
    template: Any,
    data: Any,
    psd: Any = None,
    low_frequency_cutoff: float | None = None,
    high_frequency_cutoff: float | None = None,
    sigmasq: float | None = None,
) -> Any:
    """The complex SNR at each sample of the data: PyCBC's `TimeSeries` for its own series, and otherwise an array.

    For a bank, `scicube.match.snr` is far quicker than a loop over this.
    """
    band = _Band({"template": template, "data": data}, psd, low_frequency_cutoff, high_frequency_cutoff)
    snr = band.overlaps() / (band.sigma(0) if sigmasq is None else math.sqrt(sigmasq))
    snr = snr.astype(np.result_type(np.asarray(data), np.complex64), copy=False)
    types = sys.modules.get("pycbc.types")
    if types is None or not isinstance(data, types.Array):
        return snr
    return types.TimeSeries(snr, delta_t=1 / (len(snr) * band.delta_f), epoch=data._epoch, copy=False)
