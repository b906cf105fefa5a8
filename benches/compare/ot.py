"""Greedy sensor selection beside a baseline in numba."""

from functools import partial
from importlib.metadata import version

import numpy as np

from . import ot_baseline
from .harness import Bench, timed, whole_process

FLOOR = -80
# The locations, the budget and the target.
WORKLOADS = [(1024, 20, 20), (1600, 20, 40), (4096, 40, 20)]
# The locations, and the megabytes allowed.
MEMORY = [(4096, 1000), (20164, 4000)]


def arguments(bench: Bench, locations: int, budget: int, precision: str) -> list[object]:
    parts = ("means", "cov", "locations")
    files = [word for part in parts for word in (f"--{part}", bench.workloads / f"ot-{locations}-{part}.csv")]
    flags = [
        "--floor",
        FLOOR,
        "--budget",
        budget,
        "--method",
        "greedy",
        "--no-report",
        "--precision",
        precision,
    ]
    return ["ot", "select", *files, *flags]


def compare(bench: Bench) -> None:
    bench.heading(f"Sensor selection: a baseline in numba {version('numba')}")
    for locations, budget, target in WORKLOADS:
        means, covariance = (bench.columns(f"ot-{locations}-{part}.csv").T for part in ("means", "cov"))
        baseline = partial(ot_baseline.select, np.maximum(means, FLOOR), covariance, budget)
        seconds, (chosen, error) = timed(baseline, repeat=3 if locations < 1500 else 1)
        for precision, tolerance in (("f32", 2e-5), ("f64", 1e-11)):
            ours, printed = bench.warm(arguments(bench, locations, budget, precision))
            off, is_same = abs(printed["union_error"] / error - 1), printed["selected"] == chosen
            verdict = f"{'the same' if is_same else 'another'} order; error within {off:.0e}"
            workload = f"{locations} locations, {budget} of {len(covariance)}"
            goal = target if precision == "f32" else None
            bench.row(
                workload, (precision, ours), ("numba", seconds), goal, (verdict, is_same and off < tolerance)
            )
    print()
    for locations, most in MEMORY:
        seconds, megabytes = whole_process(bench.command(arguments(bench, locations, 40, "f32")), repeat=1)
        verdict = " (over the target)" if megabytes > most else ""
        print(
            f"{locations} locations, 40 of 100, whole process: {seconds:.1f} s, {megabytes:.0f} MB{verdict}"
        )
