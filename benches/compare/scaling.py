"""How time and memory grow from a benchmark's size to ten times it. There is no peer."""

from collections.abc import Callable
from math import log
from pathlib import Path

import numpy as np

from .harness import Bench, whole_process
from .mie import powder

Arguments = list[object]
STARS = 100_000


def table(bench: Bench, name: str, **columns: np.ndarray) -> Path:
    path = bench.workloads / f"scaling-{name}.csv"
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, fmt="%.10g", delimiter=",", header=",".join(columns), comments="")
    return path


def noise(bench: Bench, points: int, span: float) -> Path:
    generator = np.random.default_rng(0)
    time = np.sort(generator.uniform(0, span, points))
    return table(bench, "curve", time=time, flux=generator.normal(1, 1e-3, points))


def bls_periods(bench: Bench, periods: int) -> Arguments:
    grid = table(bench, "periods", period=1 / np.linspace(1 / 13, 2, periods))
    curve = bench.workloads / "bls-tess-curve.csv"
    return ["bls", "spectrum", curve, "--periods", grid, "--durations", "0.04,0.08,0.16"]


def bls_points(bench: Bench, points: int) -> Arguments:
    return ["bls", "search", noise(bench, points, 27)]


def lsp_both(bench: Bench, points: int) -> Arguments:
    return ["lsp", noise(bench, points, 1400), "--grid", f"0.01,{1 / 7000},{5 * points}"]


def match_signals(bench: Bench, signals: int) -> Arguments:
    rows = bench.columns("match-many-templates.csv")
    bank, own = (
        table(bench, name, **dict(zip(("mass1", "mass2", "spin1z", "spin2z"), part, strict=True)))
        for name, part in (("bank", rows[:, -2500:]), ("signals", rows[:, :signals]))
    )
    return ["match", "verify", "--bank", bank, "--signals", own, "--f-low", 30]


def ot_locations(bench: Bench, locations: int) -> Arguments:
    files = [f"--{part}={bench.workloads}/ot-{locations}-{part}.csv" for part in ("means", "cov")]
    return ["ot", "select", *files, "--floor", -80, "--budget", 40, "--method", "greedy", "--no-report"]


def mie_spheres(bench: Bench, spheres: int) -> Arguments:
    inner = powder(bench, spheres)
    file = table(bench, "spheres", **dict(zip("xyzr", inner, strict=True)))
    light = ["--wavelength", 550, "--index", "1.5,0.001", "--polarization", "tm"]
    return ["mie", "cluster", file, *light, "--lmax", 3, "--no-report"]


SERIES: list[tuple[str, Callable[[Bench, int], Arguments], tuple[int, int]]] = [
    ("`bls spectrum`: periods", bls_periods, (29_000, 290_000)),
    ("`bls search`: points", bls_points, (18_500, 185_000)),
    ("`lsp`: points, with five frequencies each", lsp_both, (1_000_000, 10_000_000)),
    ("`match verify`: signals, in a bank of 2500", match_signals, (1000, 10_000)),
    ("`ot select`: locations", ot_locations, (4096, 40_804)),
    ("`mie cluster`: spheres", mie_spheres, (300, 3000)),
]


def survey(bench: Bench) -> None:
    generator, points = np.random.default_rng(0), 200
    time = np.sort(generator.uniform(0, 10, (STARS, points))).ravel()
    ids = np.repeat(np.arange(STARS), points)
    file = table(bench, "survey", id=ids, time=time, flux=generator.normal(1, 1e-3, time.size))
    print(f"\n{STARS} curves of {points} points in one table of {file.stat().st_size / 1e6:.0f} MB:")
    out = ["--precision", "f32", "--out", bench.workloads / "scaling-found.csv"]
    for command in (["lsp", "--grid", "0.1,0.02,10000", "--peaks-only"], ["bls", "search", "--no-detrend"]):
        seconds, megabytes = whole_process(bench.command([*command, file, *out]), repeat=1)
        print(f"- {' '.join(command)}: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)


def compare(bench: Bench) -> None:
    print("\nTen times the size, in f32\n\n| what grows | sizes | warm s | exponent | MB | exponent |")
    print("|---" * 6 + "|")
    for name, prepare, sizes in SERIES:
        figures = []
        for size in sizes:
            arguments = [*prepare(bench, size), "--precision", "f32"]
            times, _ = bench.warm(arguments, repeat=2)
            figures.append((times.warm, whole_process(bench.command(arguments), repeat=1)[1]))
        cells = [name, f"{sizes[0]:,} to {sizes[1]:,}"]
        for small, large in zip(*figures, strict=True):
            cells += [f"{small:.3g} to {large:.3g}", f"{log(large / small) / log(sizes[1] / sizes[0]):.2f}"]
        print("| " + " | ".join(cells) + " |", flush=True)
    survey(bench)
