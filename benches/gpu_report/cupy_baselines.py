"""Times CuPy on the two workloads that have it as their target, and prints the seconds as JSON."""

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

# 30 to 1024 Hz by 1/64, as in the workload match/arrays.
FIRST_BIN, BINS, LAGS = 1920, 65536, 131072


def timed(run: Callable[[], float], expected: float) -> dict[str, Any]:
    """`run` ends by reading its answer, which waits for the device."""
    answer, times = run(), []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 100):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times), "passed": abs(answer / expected - 1) < 1e-3}


def match_arrays(xp: ModuleType, real: type, count: int) -> dict[str, Any]:
    """Whitens two sets on the device, and takes the highest overlap of each pair on the grid of lags."""
    phases = np.random.default_rng(0).random((count, BINS))
    spectra = np.exp(2j * np.pi * phases).astype(np.result_type(real, np.complex64))
    weights = (np.arange(BINS) >= FIRST_BIN).astype(real)

    def whitened() -> np.ndarray:
        rows = xp.asarray(spectra) * xp.asarray(weights)
        return rows / xp.linalg.norm(rows, axis=1, keepdims=True)

    def run() -> float:
        first, second = whitened().conj(), whitened()
        padded = xp.zeros((count, LAGS), spectra.dtype)
        matches = xp.empty((count, count), real)
        for row in range(count):
            xp.multiply(first[row], second, out=padded[:, :BINS])
            matches[row] = xp.abs(xp.fft.ifft(padded, norm="forward")).max(axis=1)
        return float(matches.trace())

    return {"name": "match/arrays", "pairs": count * count, **timed(run, count)}


def total(xp: ModuleType, real: type, count: int) -> dict[str, Any]:
    values = xp.tile(xp.arange(1000, dtype=real) / 1000, count // 1000)
    return {"name": "sum", "values": count, **timed(lambda: float(values.sum()), 0.4995 * count)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--library", default="cupy", help="numpy rehearses the same code with no GPU")
    options = parser.parse_args()
    xp = importlib.import_module(options.library)
    sets, values = (2, 10**7) if options.quick else (48, 10**9)
    memory = 1 << 33
    if options.library == "cupy":
        xp.cuda.Device(options.device).use()
        memory = xp.cuda.Device().mem_info[1]
    rows = []
    for precision, real in [("f32", np.float32), ("f64", np.float64)]:
        fitting = memory // 3 // np.dtype(real).itemsize // 1000 * 1000
        for row in match_arrays(xp, real, sets), total(xp, real, min(values, fitting)):
            rows.append({"precision": precision, **row})
    print(json.dumps({"library": options.library, "version": xp.__version__, "rows": rows}))
    return 0 if all(row["passed"] for row in rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
