"""The three example plugins, each one scalar formula, beside the same job in numba."""

import json
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from .harness import HERE, Bench, output_of, timed

EXAMPLES = HERE.parents[1] / "examples"
PRECISIONS = {"f32": (np.float32, 1e-4), "f64": (np.float64, 1e-11)}
CHUNKS = 64

Array = np.ndarray
Compile = Callable[[Callable[..., Any]], Callable[..., Any]]
Solve = Callable[[Array, Any], Array]


def pair_counts(compile: Compile, real: type) -> Solve:
    @compile
    def count(x: Array, y: Array, z: Array, weight: Array, scale: float, bins: int) -> Array:
        counts = np.zeros((CHUNKS, bins))
        for chunk in numba.prange(CHUNKS):
            own = np.zeros(bins)
            for i in range(chunk, len(x), CHUNKS):
                for j in range(i):
                    dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                    place = scale * np.log(dx * dx + dy * dy + dz * dz)
                    if 0 <= place < bins:
                        own[int(place)] += weight[i] * weight[j]
            counts[chunk] = own
        return counts.sum(axis=0)

    def solve(numbers: Array, radii: dict[str, Any]) -> Array:
        least, most, bins = radii["least"], radii["most"], radii["bins"]
        columns = (numbers.reshape(-1, 4) / [least, least, least, 1]).T.astype(real, order="C")
        return count(*columns, real(0.5 * bins / np.log(most / least)), bins)

    return solve


def n_body(compile: Compile, real: type) -> Solve:
    @compile
    def accelerate(x: Array, y: Array, z: Array, mass: Array, softening: float) -> Array:
        out = np.empty((len(x), 3))
        for i in numba.prange(len(x)):
            ax = ay = az = real(0)
            for j in range(len(x)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                square = dx * dx + dy * dy + dz * dz + softening * softening
                strength = mass[j] / (square * np.sqrt(square))
                ax += strength * dx
                ay += strength * dy
                az += strength * dz
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
        return out

    def solve(numbers: Array, softening: float) -> Array:
        return accelerate(*numbers.reshape(-1, 4).T.astype(real, order="C"), real(softening))

    return solve


def heat(compile: Compile, real: type) -> Solve:
    @compile
    def step(u: Array, out: Array) -> None:
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                out[i, j] = real(0.2) * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    def solve(numbers: Array, steps: int) -> Array:
        u = numbers.reshape(round(len(numbers) ** 0.5), -1).astype(real)
        out = u.copy()
        for _ in range(steps):
            step(u, out)
            u, out = out, u
        return u.astype(np.float64, copy=False)

    return solve


# The title, the peer, the source, and the targets in lines, in f32 and in f64.
PLUGINS = {
    "pairs": ("pair counts, 20,000 points", pair_counts, "pair-counts/src/lib.rs", 50, 3.0, 1.5),
    "n-body": ("N-body, 20,000 bodies", n_body, "n_body.rs", 40, 3.0, 1.5),
    "heat": ("stencil, 4096² × 100 steps", heat, "stencil.rs", 40, 1.0, 1.0),
}


def code_lines(path: Path) -> int:
    """Without blank lines, comments, `reference`, `sample` and `main`."""
    code = re.sub(r"(?ms)^( *)(pub )?fn (reference|sample|main)\(.*?^\1}$", "", path.read_text())
    return sum(not line.startswith("//") for line in map(str.strip, code.splitlines()) if line)


def compare(bench: Bench) -> None:
    bench.heading("Plugins in plain scalar style")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        printed = output_of([bench.binary.parent / "examples/plain_plugins", folder])
        for ours in map(json.loads, printed.splitlines()):
            title, peer, _, _, *targets = PLUGINS[ours["name"]]
            numbers = np.fromfile(folder / f"{ours['name']}-input.f64")
            for (precision, (real, tolerance)), target in zip(PRECISIONS.items(), targets, strict=True):
                got = np.fromfile(folder / f"{ours['name']}-{precision}.f64")
                for label, fastmath in (("numba", False), ("numba, fastmath", True)):
                    solve = peer(numba.njit(parallel=True, fastmath=fastmath, error_model="numpy"), real)
                    seconds, want = timed(partial(solve, numbers, ours["params"]))
                    error = np.abs(got - want.ravel()).max() / np.abs(want).max()
                    answers = (f"within {error:.0e}", error < tolerance)
                    bench.row(title, (precision, ours[precision]), (label, seconds), target, answers)
    print()
    for _, _, source, most, *_ in PLUGINS.values():
        lines = code_lines(EXAMPLES / source)
        print(f"{source}: {lines} lines of code; target {most}" + (" (missed)" if lines > most else ""))
