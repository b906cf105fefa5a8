"""Running scicube, timing a peer, and the table of results."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
HERE = Path(__file__).parent
MOST_MEGABYTES = 400


def timed(work: Callable[[], T], repeat: int = 3) -> tuple[float, T]:
    """The median seconds of `work` after one run to warm up, and its result."""
    result = work()
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def output_of(command: list[object]) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def whole_process(command: list[object], repeat: int = 3) -> tuple[float, float]:
    """The median seconds of fresh processes, and the most megabytes that one held."""
    runs = [output_of([sys.executable, "-I", HERE / "measure.py", *command]).split() for _ in range(repeat)]
    return statistics.median(float(run[0]) for run in runs), max(float(run[1]) for run in runs) / 1e6


@dataclass
class Times:
    """Median seconds, and the megabytes of a whole process."""

    warm: float
    whole: float | None = None
    megabytes: float | None = None


@dataclass
class Bench:
    binary: Path
    workloads: Path
    disagreements: list[str] = field(default_factory=list)

    def columns(self, name: str) -> np.ndarray:
        """The columns of one of the workloads' tables."""
        return np.loadtxt(self.workloads / name, delimiter=",", skiprows=1, ndmin=2).T.copy()

    def command(self, arguments: list[object]) -> list[object]:
        return [self.binary, *arguments, "--device", "cpu", "--json"]

    def warm(self, arguments: list[object], repeat: int = 9) -> tuple[Times, dict[str, Any]]:
        """scicube's times on the CPU, and what it printed. Whole processes follow, and find their kernels cached."""
        printed = json.loads(output_of(self.command([*arguments, "--repeat", repeat])))
        whole = whole_process(self.command(arguments), repeat=5) if repeat > 2 else ()
        return Times(printed["timing"]["median_seconds"], *whole), printed

    def heading(self, title: str) -> None:
        print(
            f"\n{title}\n\n| workload | scicube | ms | peer | ms | ratio | target | whole process | answers |"
        )
        print("|---" * 9 + "|")

    def row(
        self,
        workload: str,
        ours: tuple[str, Times | float],
        peer: tuple[str, float],
        target: float | None,
        answers: tuple[str, bool],
    ) -> None:
        """One comparison. A missed target is shown; only a disagreement fails the run."""
        own = ours[1] if isinstance(ours[1], Times) else Times(ours[1])
        ratio = peer[1] / own.warm
        whole = own.whole and f"{1e3 * own.whole:.0f} ms, {peer[1] / own.whole:.2f}×, {own.megabytes:.0f} MB"
        goal = "" if target is None else f"{target:.3g}×" + (" (missed)" if ratio < target else "")
        verdict = answers[0] + ("" if answers[1] else " (WRONG)")
        times = [
            cell
            for name, seconds in ((ours[0], own.warm), peer)
            for cell in (name, f"{1e3 * seconds:.{1 if seconds > 0.01 else 3}f}")
        ]
        print(
            "| " + " | ".join([workload, *times, f"{ratio:.2f}×", goal, whole or "", verdict]) + " |",
            flush=True,
        )
        if not answers[1]:
            self.disagreements.append(f"{workload}, {ours[0]}")
