"""PyCBC's `match`, with its signature and results. PyCBC itself is not needed."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, numbers

__all__ = ["match", "optimized_match"]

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


def _match(
    vectors: tuple[Any, Any],
    psd: Any,
    cutoffs: tuple[float | None, float | None],
    norms: tuple[float | None, float | None],
    **options: Any,
) -> tuple[float, float, float, int]:
    """The match, the lag in samples, the phase and the number of samples."""
    (first, delta_f), (second, other_step) = _spectrum("vec1", vectors[0]), _spectrum("vec2", vectors[1])
    if first.shape != second.shape:
        raise ValueError("vec1 and vec2 must have the same length")
    for name, step in (("vec2", other_step), ("psd", getattr(psd, "delta_f", delta_f))):
        if abs(step - delta_f) > 1e-7 * delta_f:
            raise ValueError(f"{name} has a delta_f of {step}, and vec1 one of {delta_f}")
    last = first.shape[1] - 1
    start = int(cutoffs[0] / delta_f) if cutoffs[0] else 1
    end = min(int(cutoffs[1] / delta_f), last) if cutoffs[1] else last
    if not 0 < start < end:
        raise ValueError("low_frequency_cutoff and high_frequency_cutoff must enclose some bins above 0 Hz")
    density = np.ones(end - start) if psd is None else numbers("psd", psd, 1)[start:end]
    if len(density) < end - start or not (density > 0).all():
        raise ValueError("psd must be positive from low_frequency_cutoff to high_frequency_cutoff")

    # Frequencies count in bins, so that no cutoff is rounded twice.
    plan = _plan(dict(options, f_low=start, f_high=last, delta_f=1, exhaustive=False), density)
    value, delay, phase = (
        float(part[0, 0])
        for part in plan.pairs({"first": first[:, :end], "second": second[:, :end], "delta_f": 1})
    )
    for spectrum, norm in zip((first, second), norms, strict=True):
        if norm is not None:
            value *= float(
                np.sqrt(4 * delta_f * np.sum(np.abs(spectrum[0, start:end]) ** 2 / density) / norm)
            )
    return value, delay * 2 * last, phase, 2 * last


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
