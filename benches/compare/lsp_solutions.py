"""How often solutions' errors cover the truth, how often noise is called a period, and prewhitening's speed."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .harness import Bench, output_of, whole_process

STARS = 500
Curve = tuple[np.ndarray, np.ndarray, Any]
rng = np.random.default_rng(0)


def seasons(points: int) -> np.ndarray:
    nights = np.flatnonzero(np.arange(1000) % 365 < 240)
    return np.sort(58000 + rng.choice(nights, points) + rng.uniform(0.1, 0.4, points))


def ten_nights() -> np.ndarray:
    nights = np.sort(rng.choice(60, 10, replace=False))
    return (58000.1 + nights[:, None] + 0.005 * np.arange(40)).ravel()


def damped_walk(share_of_span: float, time: np.ndarray) -> np.ndarray:
    value, kept = rng.normal(size=len(time)), np.exp(-np.diff(time) / (share_of_span * np.ptp(time)))
    for row, own in enumerate(kept):
        value[row + 1] = own * value[row] + np.sqrt(1 - own**2) * value[row + 1]
    return value


def power_law(slope: float, time: np.ndarray) -> np.ndarray:
    """An eighth of a longer series, so that its ends do not meet."""
    frequency = np.arange(1, 2**15 + 1)
    series = np.fft.irfft(np.r_[0, frequency ** (-slope / 2) * (rng.normal(size=(2**15, 2)) @ [1, 1j])])
    value = np.interp((time - time[0]) / np.ptp(time) * 2**13, np.arange(len(series)), series)
    return value / value.std()


SAMPLINGS: dict[str, Callable[[], np.ndarray]] = {
    "40 nights in 3 seasons": partial(seasons, 40),
    "600 in 3 seasons": partial(seasons, 600),
    "1300 even times": lambda: 0.0204 * np.arange(1300),
    "10 nights of 40": ten_nights,
}
NOISES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "white": np.zeros_like,
    "walk damped in T/100": partial(damped_walk, 0.01),
    "in T/10": partial(damped_walk, 0.1),
    "1/f": partial(power_law, 1),
    "1/f²": partial(power_law, 2),
    "1/f⁴": partial(power_law, 4),
}


def command(bench: Bench, curves: list[Curve], *flags: object) -> list[object]:
    path = bench.workloads / "lsp-solutions.csv"
    rows = [np.column_stack(np.broadcast_arrays(number, *curve)) for number, curve in enumerate(curves)]
    np.savetxt(path, np.vstack(rows), "%d,%.7f,%.7f,%.5f", header="id,time,mag,mag_err", comments="")
    return bench.command(["lsp", path, *flags])


def solutions(bench: Bench, curves: list[Curve], *flags: object) -> list[dict[str, Any]]:
    return [found["solution"] for found in json.loads(output_of(command(bench, curves, *flags)))["objects"]]


def coverage(bench: Bench, points: int) -> None:
    truths = rng.uniform(0.2, 20, STARS)
    curves = []
    for frequency in truths:
        time, error = seasons(points), rng.uniform(0.02, 0.08, points)
        curves.append((time, rng.normal(0.3 * np.sin(2 * np.pi * frequency * time), error), error))
    found = solutions(bench, curves)
    frequency, error = (np.array([own[key] for own in found]) for key in ("frequency", "frequency_error"))
    fine = solutions(bench, curves, "--samples-per-peak", 50)
    others = sum(abs(a["frequency"] - b["frequency"]) > 1e-4 for a, b in zip(found, fine, strict=True))
    share = np.mean(np.abs(frequency - truths) < error)
    print(
        f"- {points} points: {share:.0%} within 1σ; a grid ten times as fine gives another peak for {others}"
    )


def false_alarms(bench: Bench) -> None:
    print("\n| times | " + " | ".join(NOISES) + " |\n" + "|---" * (len(NOISES) + 1) + "|")
    for name, sampling in SAMPLINGS.items():
        cells = []
        for noise in NOISES.values():
            times = [sampling() for _ in range(STARS)]
            curves = [(time, rng.normal(noise(time), 0.1), 0.1) for time in times]
            shares = [
                np.mean([own["false_alarm_probability"] < 0.01 for own in solutions(bench, curves, *flags)])
                for flags in ([], ["--false-alarm", "baluev"])
            ]
            cells.append(f"{100 * shares[0]:.1f} ({100 * shares[1]:.0f})")
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def prewhitening(bench: Bench, stars: int, time: np.ndarray, modes: int) -> None:
    truths = rng.uniform(3, 24, (stars, modes))
    curves = []
    for frequencies in truths:
        phases = 2 * np.pi * (np.outer(time, frequencies) + rng.random(modes))
        curves.append(
            (time, rng.normal(np.sin(phases) @ (0.02 * 10 ** rng.uniform(-2.5, 0, modes)), 3e-4), 3e-4)
        )
    line = command(bench, curves, "--prewhiten", "auto")
    errors = [
        np.abs(frequencies - mode["frequency"]).min() / mode["frequency_error"]
        for found, frequencies in zip(json.loads(output_of(line))["objects"], truths, strict=True)
        for mode in found["modes"]
    ]
    right, seconds = np.sum(np.array(errors) < 4), whole_process(line)[0]
    print(
        f"- {stars} of {len(time)} points: {len(errors)} of {truths.size} modes, {right} within 4σ, {seconds:.1f} s"
    )


def compare(bench: Bench) -> None:
    print(f"\nLomb-Scargle solutions of {STARS} simulated stars, with no flags\n")
    for points in (15, 25, 100):
        coverage(bench, points)
    print("\nPercent of noise with a false alarm under 1%, and by Baluev's formula:")
    false_alarms(bench)
    print("\nPrewhitening, whole process:")
    prewhitening(bench, 100, np.arange(3600) / 144, 10)
    prewhitening(bench, 1, 0.0204 * np.arange(65_000), 100)
