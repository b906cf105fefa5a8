"""Simulated sectors in several kinds of noise, with limb-darkened planets from batman."""

from collections.abc import Callable
from dataclasses import dataclass

import batman
import numpy as np

#: The white noise in half an hour.
SIGMA = 3e-4
HALF_HOUR = 1 / 48
Noise = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def coloured(
    rng: np.random.Generator, time: np.ndarray, power: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Gaussian noise of unit variance with this spectrum, in cycles a day."""
    step = np.diff(time).min()
    places = np.rint((time - time[0]) / step).astype(int)
    frequency = np.fft.rfftfreq(2 * places[-1], step)[1:]
    spectrum = np.sqrt(power(frequency)) * (rng.normal(size=(len(frequency), 2)) @ [1, 1j])
    series = np.fft.irfft(np.append(0, spectrum))
    return (series / series.std())[places]


def red(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    """An Ornstein-Uhlenbeck process of 1 to 6 hours."""
    timescale = np.exp(rng.uniform(np.log(1), np.log(6))) / 24
    return (
        SIGMA
        * rng.uniform(0.6, 1.1)
        * coloured(rng, time, lambda f: 1 / (1 + (2 * np.pi * f * timescale) ** 2))
    )


def flicker(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    return SIGMA * rng.uniform(0.8, 1.4) * coloured(rng, time, lambda f: 1 / f)


def granulation(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    corner = rng.uniform(0.7, 4)
    return SIGMA * rng.uniform(0.6, 1.1) * coloured(rng, time, lambda f: 1 / (1 + (f / corner) ** 4))


def spots(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    """A rotation of 2 to 12 days and 0.2 to 1.5%, with a harmonic, that changes over some turns."""
    period, amplitude = np.exp(rng.uniform(np.log(2), np.log(12))), rng.uniform(0.002, 0.015)
    total = np.zeros_like(time)
    for harmonic, share in [(1, 1.0), (2, 0.35)]:
        drift = 1 + 0.3 * np.sin(2 * np.pi * (time / (rng.uniform(5, 10) * period) + rng.random()))
        total += amplitude * share * drift * np.sin(2 * np.pi * (harmonic * time / period + rng.random()))
    return total + 0.5 * red(rng, time)


def faults(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    """Flares, ramps after gaps, and outliers of both signs."""
    total = 0.5 * red(rng, time)

    def add_decay(start: float, size: float, days: float) -> None:
        total[time >= start] += size * np.exp((start - time[time >= start]) / days)

    for start in rng.choice(time, 4):
        add_decay(start, SIGMA * np.exp(rng.uniform(1, 3.5)), rng.uniform(0.01, 0.06))
    for start in time[0], time[np.diff(time).argmax() + 1]:
        add_decay(start, SIGMA * rng.uniform(-12, 4), rng.uniform(0.05, 0.3))
    total[rng.choice(len(time), 6)] += SIGMA * rng.choice([-1, 1], 6) * rng.uniform(10, 60, 6)
    return total


def white(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    return np.zeros_like(time)


NOISES: dict[str, Noise] = {own.__name__: own for own in (white, red, flicker, granulation, spots, faults)}


@dataclass
class Star:
    time: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    #: The planet's parameters as the fit names them, or none.
    truth: dict[str, float]
    transits: np.ndarray


def planet(
    rng: np.random.Generator, time: np.ndarray, sigma: float, snr: float
) -> tuple[np.ndarray, dict[str, float]]:
    """The dimming by a planet of a star like the Sun, with three transits or more and this SNR in the white noise."""
    model = batman.TransitParams()
    seen = 0
    while seen < 3:
        model.per = np.exp(rng.uniform(np.log(1), np.log(9)))
        model.t0 = time[0] + rng.uniform(0.05, 0.95) * model.per
        seen = sum(
            np.abs(time - middle).min() < HALF_HOUR for middle in np.arange(model.t0, time[-1], model.per)
        )
    impact, model.a = rng.uniform(0, 0.9), 4.208 * model.per ** (2 / 3)
    model.inc, model.ecc, model.w = np.degrees(np.arccos(impact / model.a)), 0, 90
    model.limb_dark, model.u, model.rp = "quadratic", [rng.uniform(0.25, 0.55), rng.uniform(0.15, 0.3)], 0.03
    # batman samples both ends of an exposure, so this length gives the middles of 21 equal parts.
    exposures = batman.TransitModel(
        model, time, supersample_factor=21, exp_time=np.diff(time).min() * 20 / 21
    )
    for _ in range(3):
        model.rp *= np.sqrt(snr * sigma / np.linalg.norm(1 - exposures.light_curve(model)))
    chord = np.sqrt(((1 + model.rp) ** 2 - impact**2) / (model.a**2 - impact**2))
    truth = {"period": model.per, "transit_time": model.t0, "radius_ratio": model.rp, "impact": impact}
    return 1 - exposures.light_curve(model), truth | {"duration": model.per / np.pi * np.arcsin(chord)}


def simulate(seed: int, noise: str, snr: tuple[float, float] | None, minutes: float = 30) -> Star:
    """One sector. Every other star's errors are 1.8 times too small."""
    rng = np.random.default_rng([seed, list(NOISES).index(noise), snr is not None])
    time = np.arange(0, 27, minutes / 1440)
    time = 1400 + time[(time < 12.9) | (time > 14.1)]
    sigma = SIGMA * np.sqrt(HALF_HOUR / (minutes / 1440))
    transits, truth = planet(rng, time, sigma, rng.uniform(*snr)) if snr else (np.zeros_like(time), {})
    flux = (1 + NOISES[noise](rng, time)) * (1 - transits) + rng.normal(0, sigma, len(time))
    return Star(time, flux, np.full_like(time, sigma / (1.8 if seed % 2 else 1)), truth, transits)


def is_its_period(star: Star, period: float) -> bool:
    return bool(abs(period / star.truth["period"] - 1) * np.ptp(star.time) < star.truth["duration"])
