"""The periodogram beside nifty-ls, in the quickest of its settings."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import starmap
from multiprocessing import get_context
from multiprocessing.pool import Pool
from typing import Any

import nifty_ls
import numpy as np

from .harness import CORES, MOST_MEGABYTES, Bench, timed, whole_process

TARGETS = {"survey": (30, 15), "bootstrap": (20, 10), "space": (5, None)}
PRECISIONS = ("f32", "f64")
ACCURACIES = (1e-9, 1e-6)
DRAWS, DRAWS_AT_ONCE = 1000, 10
# Our f32 tolerance; nifty-ls's own error at eps=1e-6 is of the same order.
TOLERANCE = 2e-5

Grid = tuple[float, float, int]
Objects = list[dict[str, Any]]


def power(
    grid: Grid, eps: float, threads: int, time: np.ndarray, value: np.ndarray, error: np.ndarray
) -> np.ndarray:
    first, step, count = grid
    ends = {"fmin": first, "fmax": first + (count - 1) * step, "Nf": count}
    options = {"backend": "finufft", "nthreads": threads, "finufft_kwargs": {"eps": eps}}
    return nifty_ls.lombscargle(time - time[0], value, error, **ends, **options).power


def peak(grid: Grid, eps: float, threads: int, curve: np.ndarray) -> tuple[int, float]:
    powers = power(grid, eps, threads, *curve)
    index = int(powers.argmax())
    return index, float(powers[index])


def maxima(grid: Grid, eps: float, threads: int, curve: np.ndarray, seed: int) -> np.ndarray:
    time, value, error = curve
    rows = np.random.default_rng(seed).integers(len(time), size=(DRAWS_AT_ONCE, len(time)))
    return power(grid, eps, threads, time, value[rows], error[rows]).max(axis=1)


def quickest(
    pool: Pool, work: Callable[..., Any], tasks: list[tuple[Any, ...]]
) -> tuple[tuple[str, float], list[Any]]:
    """The quickest setting with its seconds, and the results at the default accuracy."""
    ways = {"1 thread a task": (1, partial(pool.starmap, chunksize=1) if len(tasks) > 1 else starmap)}
    ways["its own threads"] = (CORES, starmap)
    runs = {
        f"nifty-ls, eps {eps:g}, {way}": timed(lambda: list(run(partial(work, eps, threads), tasks)))  # noqa: B023
        for eps in ACCURACIES
        for way, (threads, run) in ways.items()
    }
    name = min(runs, key=lambda name: runs[name][0])
    return (name, runs[name][0]), next(iter(runs.values()))[1]


class Workload:
    def __init__(self, bench: Bench, name: str) -> None:
        self.bench, self.name = bench, name
        (first,), (step,), (count,) = bench.columns(f"lsp-{name}-grid.csv")
        self.grid = (first, step, int(count))
        table = bench.columns(f"lsp-{name}-curves.csv")
        self.curves = [table[1:, table[0] == number].copy() for number in np.unique(table[0])]
        file = bench.workloads / f"lsp-{name}-curves.csv"
        self.arguments = ["lsp", file, "--grid", ",".join(map(str, self.grid)), "--peaks", 1]

    def rows(
        self, flags: list[object], peer: tuple[str, float], judge: Callable[[Objects], tuple[str, bool]]
    ) -> None:
        for precision, target in zip(PRECISIONS, TARGETS[self.name], strict=True):
            ours, printed = self.bench.warm([*self.arguments, *flags, "--precision", precision])
            self.bench.row(self.name, (precision, ours), peer, target, judge(printed["objects"]))


def survey(pool: Pool, work: Workload) -> None:
    peer, theirs = quickest(pool, partial(peak, work.grid), [(curve,) for curve in work.curves])

    def judge(objects: Objects) -> tuple[str, bool]:
        pairs = [(found["peaks"][0], *want) for found, want in zip(objects, theirs, strict=True)]
        same = sum(ours["index"] == index for ours, index, _ in pairs)
        error = max(abs(ours["power"] - height) for ours, _, height in pairs)
        return f"{same} of {len(pairs)} peaks equal, powers within {error:.0e}", error < TOLERANCE

    work.rows([], peer, judge)


def bootstrap(pool: Pool, work: Workload) -> None:
    tasks = [(work.curves[0], seed) for seed in range(DRAWS // DRAWS_AT_ONCE)]
    peer, theirs = quickest(pool, partial(maxima, work.grid), tasks)
    level = np.quantile(theirs, 0.9)

    def judge(objects: Objects) -> tuple[str, bool]:
        share = np.mean(np.array(objects[0]["bootstrap"]["maxima"]) >= level)
        return f"{share:.1%} of our draws reach its 10% level", abs(share - 0.1) < 4 * np.sqrt(0.18 / DRAWS)

    work.rows(["--bootstrap", DRAWS], peer, judge)


def space(pool: Pool, work: Workload) -> None:
    peer, (theirs,) = quickest(pool, partial(power, work.grid), [tuple(work.curves[0])])
    out = work.bench.workloads / "lsp-spectrum.npy"

    def judge(_: Objects) -> tuple[str, bool]:
        error = np.abs(np.load(out)[:, 1] - theirs).max()
        return f"every power within {error:.0e}", error < TOLERANCE

    work.rows(["--out", out], peer, judge)


def memory(work: Workload) -> None:
    """Whole processes that keep only the peaks, on the workload's grid and on one ten times as long."""
    first, step, count = work.grid
    for times in (1, 10):
        arguments = [*work.arguments[:2], "--grid", f"{first},{step},{times * count}"]
        seconds, megabytes = whole_process(work.bench.command(arguments))
        verdict = " (over the target)" if megabytes > MOST_MEGABYTES else ""
        print(f"- {work.name}, {times * count} frequencies: {seconds:.2f} s, {megabytes:.0f} MB{verdict}")


def compare(bench: Bench) -> None:
    bench.heading(f"Lomb-Scargle: nifty-ls {version('nifty-ls')}")
    works = {name: Workload(bench, name) for name in TARGETS}
    # Forked before nifty-ls starts threads here, which a child could not use.
    with get_context("fork").Pool(CORES) as pool:
        for measure in (survey, bootstrap, space):
            measure(pool, works[measure.__name__])
    print("\nPeaks only, f64, whole process:")
    memory(works["survey"])
    memory(works["space"])
