"""The transit search beside astropy and GERBLS."""

import sys
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from multiprocessing import get_context
from multiprocessing.pool import Pool

import gerbls
import numpy as np

from . import bls_astropy
from .harness import CORES, HERE, MOST_MEGABYTES, Bench, timed, whole_process

# Ratios to astropy: for its own numbers in f64, and for the fast fold in f32.
TARGETS = {"tess": (15, 100), "kepler": (10, 40), "ground": (7, 30)}


@dataclass
class Workload:
    name: str
    curve: np.ndarray
    periods: np.ndarray
    durations: np.ndarray
    # The curve's file, the periods' file and the durations, as a command line takes them.
    inputs: list[object]

    @staticmethod
    def read(bench: Bench, name: str) -> "Workload":
        files = [f"bls-{name}-{part}.csv" for part in ("curve", "periods", "durations")]
        curve, (periods,), (durations,) = map(bench.columns, files)
        inputs = [bench.workloads / files[0], bench.workloads / files[1], ",".join(map(str, durations))]
        return Workload(name, curve, periods, durations, inputs)

    def arguments(self, method: str, precision: str) -> list[object]:
        curve, periods, durations = self.inputs
        grid = ["--periods", periods, "--durations", durations]
        return ["bls", "spectrum", curve, *grid, "--method", method, "--precision", precision]


def against_astropy(bench: Bench, pool: Pool, work: Workload) -> None:
    seconds, theirs = timed(lambda: bls_astropy.power(pool, CORES, work.curve, work.periods, work.durations))
    out = bench.workloads / "bls-spectrum.npy"

    ours, _ = bench.warm([*work.arguments("astropy", "f64"), "--out", out])
    equal = np.mean(np.abs(np.load(out)[:, 1] / theirs - 1) < 1e-8)
    answers = f"{equal:.2%} of powers within 1e-8", equal >= 0.999
    bench.row(work.name, ("astropy, f64", ours), ("astropy", seconds), TARGETS[work.name][0], answers)

    ours, printed = bench.warm(work.arguments("fast", "f32"), repeat=21)
    best = printed["best"]
    steps, change = abs(best["index"] - theirs.argmax()), best["power"] / theirs.max() - 1
    answers = f"peak {steps} steps away, SNR {change:+.2%}", steps <= 2 and abs(change) < 0.02
    bench.row(work.name, ("fast, f32", ours), ("astropy", seconds), TARGETS[work.name][1], answers)

    script, _ = whole_process([sys.executable, HERE / "bls_astropy.py", *work.inputs, CORES])
    ours, megabytes = whole_process(bench.command(work.arguments("astropy", "f64")))
    memory = f"{megabytes:.0f} MB" + (" (over the target)" if megabytes > MOST_MEGABYTES else "")
    bench.row(work.name, ("whole process, f64", ours), ("astropy script", script), 1, (memory, True))


def gerbls_peak(work: Workload, step: float) -> tuple[float, float, int]:
    """The highest SNR, its period, and the number of periods that GERBLS tried."""
    data = gerbls.pyDataContainer()
    data.store(*work.curve, convert_to_flux=False)
    search = gerbls.pyFastBLS()
    boxes = {"duration_mode": "constant", "durations": list(work.durations)}
    ends = work.periods.min(), work.periods.max()
    search.setup(data, *ends, t_samp=step, downsample=True, verbose=False, **boxes)
    search.run(verbose=False)
    result = gerbls.pyBLSAnalyzer(search)
    gain = np.abs(result.dchi2)
    return float(np.sqrt(gain.max())), float(result.P[gain.argmax()]), len(gain)


def against_gerbls(bench: Bench, work: Workload) -> None:
    """GERBLS makes its own periods from its finest bin, here the shortest duration over 10 or 3.

    It cannot split one curve's periods, so it is credited with one core's time over all the cores.
    """
    for oversample, theirs, target in [(10, 10, 2), (4, 10, 2), (3, 3, None)]:
        step = work.durations.min() / theirs
        seconds, (snr, period, periods) = timed(partial(gerbls_peak, work, step), repeat=21)
        ours, printed = bench.warm([*work.arguments("fast", "f32"), "--oversample", oversample], repeat=21)
        best = printed["best"]
        answers = f"SNR {best['power']:.2f} against {snr:.2f}", abs(best["period"] / period - 1) < 0.005
        name, peer = f"fast, f32, oversample {oversample}", f"GERBLS at {theirs}, {periods} periods"
        bench.row(work.name, (name, ours), (peer, seconds / CORES), target, answers)


def compare(bench: Bench) -> None:
    bench.heading(f"BLS: astropy {version('astropy')}, GERBLS {version('gerbls')}")
    with get_context("fork").Pool(CORES) as pool:
        for name in TARGETS:
            work = Workload.read(bench, name)
            against_astropy(bench, pool, work)
            if name == "tess":
                against_gerbls(bench, work)
