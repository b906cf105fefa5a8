"""Short jobs as whole processes, beside an import of NumPy; and small calls, beside their peers."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import astropy.timeseries
import numba
import numpy as np
import pycbc.filter
import pycbc.waveform
from pycbc.types import FrequencySeries

import scicube.astropy
import scicube.pycbc

from .harness import HERE, Bench, output_of
from .match_peers import F_HIGH, F_LOW, psd

DATA = HERE.parent.parent / "tests/data"
ROUNDS = 15
#: Another build of scicube, such as an earlier release, to time with an empty cache beside this one.
EARLIER = os.environ.get("EARLIER")


def jobs(bench: Bench) -> dict[str, tuple[list[object], float]]:
    """Each job's arguments, and its target in imports of NumPy."""
    dimer = bench.workloads / "mie-dimer.csv"
    dimer.write_text("x,y,z,radius\n-21,0,0,20\n21,0,0,20\n")
    gold = ["--wavelength", 600, "--index", "0.249,3.074", "--host", 1.333]
    binaries = DATA / "match/match_matrix/params.csv"
    return {
        "bls search": (["bls", "search", DATA / "bls/tess_bjd/lightcurve.csv"], 1),
        "lsp": (["lsp", DATA / "lsp/long_baseline/input.csv", "--min-period", 0.05], 1),
        "match pairs": (["match", "pairs", binaries, binaries, "--f-low", 30], 1),
        "ot select": (["ot", "select", DATA / "ot/greedy_independent", "--floor", -80, "--budget", 6], 1),
        "gold dimer": (["mie", "cluster", dimer, *gold], 1.5),
    }


def in_turn(works: list[Callable[[], object]], rounds: int, clock: Callable[[], float]) -> list[float]:
    """The median seconds of each. They take turns, so that a slow moment of the machine is shared."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, own in zip(works, seconds, strict=True):
            start = clock()
            work()
            own.append(clock() - start)
    return [statistics.median(own) for own in seconds]


def short_job(bench: Bench, name: str, arguments: list[object], target: float) -> None:
    printed: dict[Path, set[bytes]] = {}

    with tempfile.TemporaryDirectory() as folder:

        def run(binary: Path, cache: str) -> None:
            command = [str(word) for word in (binary, *arguments, "--json")]
            environment = os.environ | {"SCICUBE_CACHE_DIR": cache}
            done = subprocess.run(command, env=environment, capture_output=True, check=True)
            printed.setdefault(binary, set()).add(done.stdout)

        works: list[Callable[[], object]] = [
            lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True),
            lambda: run(bench.binary, folder),
            lambda: run(bench.binary, tempfile.mkdtemp(dir=folder)),
        ]
        if EARLIER:
            works.append(lambda: run(Path(EARLIER), tempfile.mkdtemp(dir=folder)))
        numpy, cached, empty, *earlier = in_turn(works, ROUNDS, time.perf_counter)
    answers = ("the same, cached or not", len(printed[bench.binary]) == 1)
    bench.row(name, ("cached", cached), ("import numpy", numpy), 1 / target, answers)
    bench.row(name, ("empty cache", empty), ("import numpy", numpy), None, answers)
    for seconds in earlier:
        bench.row(name, ("empty cache", empty), ("the earlier build", seconds), None, ("", True))


def calls(ours: Callable[[], object], theirs: Callable[[], object], count: int) -> list[float]:
    """The seconds of one call of each, in loops of `count`."""

    def looped(call: Callable[[], object]) -> Callable[[], object]:
        return lambda: [call() for _ in range(count)]

    return [seconds / count for seconds in in_turn([looped(ours), looped(theirs)], ROUNDS, time.perf_counter)]


def one_match(bench: Bench) -> None:
    bins, delta_f = 65_537, F_HIGH / 65_536
    pair = [
        pycbc.waveform.get_fd_waveform(
            approximant="TaylorF2", mass1=mass, mass2=1.4, f_lower=F_LOW, f_final=F_HIGH, delta_f=delta_f
        )[0]
        for mass in (1.4, 1.4002)
    ]
    noise = FrequencySeries(psd(delta_f * np.arange(bins)), delta_f)
    assert len(pair[0]) == bins

    def ours() -> tuple[float, ...]:
        return scicube.pycbc.match(*pair, noise, F_LOW, device="cpu")

    def theirs() -> tuple[float, ...]:
        return pycbc.filter.match(*pair, noise, F_LOW)

    error = np.abs(np.subtract(ours(), theirs())).max()
    seconds = calls(ours, theirs, 20)
    peer = (f"PyCBC {version('pycbc')}", seconds[1])
    bench.row("`match`: 65,537 bins", ("f64", seconds[0]), peer, 2, (f"within {error:.0e}", error < 1e-9))


def one_periodogram(bench: Bench) -> None:
    random = np.random.default_rng(0)
    times = np.sort(random.uniform(0, 30, 100))
    values, errors = np.sin(7 * times) + random.normal(0, 0.3, 100), random.uniform(0.2, 0.4, 100)
    frequencies = np.linspace(0.05, 3, 100)
    ours = scicube.astropy.LombScargle(times, values, errors, device="cpu")
    theirs = astropy.timeseries.LombScargle(times, values, errors)
    error = np.abs(ours.power(frequencies) - theirs.power(frequencies)).max()
    seconds = calls(lambda: ours.power(frequencies), lambda: theirs.power(frequencies), 200)
    peer, answers = (f"astropy {version('astropy')}", seconds[1]), (f"within {error:.0e}", error < 1e-9)
    bench.row("`power`: 100 points, 100 frequencies", ("f64", seconds[0]), peer, 3, answers)


@numba.njit(fastmath=True)
def numba_sum(values: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(values.size):
        total += values[i]
    return total


def host_sum(bench: Bench) -> None:
    values = (np.arange(10**7) % 7 - 3).astype(np.float32)
    want = numba_sum(values)
    (theirs,) = in_turn([lambda: numba_sum(values)], 31, time.process_time)
    borrowed, owned, total = map(float, output_of([bench.binary.parent / "examples/host_sum"]).split())
    for source, ours in (("a slice", borrowed), ("a `Vec`", owned)):
        peer = (f"numba {version('numba')}", theirs)
        bench.row(f"`sum` of 10⁷ from {source}", ("CPU time", ours), peer, 1 / 3, ("equal", total == want))


def compare(bench: Bench) -> None:
    bench.heading("Short jobs, as whole processes")
    for name, (arguments, target) in jobs(bench).items():
        short_job(bench, name, arguments, target)
    bench.heading("Small calls")
    one_match(bench)
    one_periodogram(bench)
    host_sum(bench)
