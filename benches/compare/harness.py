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
class Bench:
    binary: Path
    workloads: Path
    disagreements: list[str] = field(default_factory=list)

    def columns(self, name: str) -> np.ndarray:
        """The columns of one of the workloads' tables."""
        return np.loadtxt(self.workloads / name, delimiter=",", skiprows=1, ndmin=2).T.copy()

    def command(self, arguments: list[object]) -> list[object]:
        return [self.binary, *arguments, "--device", "cpu", "--json"]

    def warm(self, arguments: list[object], repeat: int = 9) -> tuple[float, dict[str, Any]]:
        """scicube's median seconds on the CPU, and what it printed."""
        printed = json.loads(output_of(self.command([*arguments, "--repeat", repeat])))
        return printed["timing"]["median_seconds"], printed

    def heading(self, title: str) -> None:
        print(f"\n{title}\n\n| workload | scicube | ms | peer | ms | ratio | target | answers |")
        print("|---" * 8 + "|")

    def row(
        self,
        workload: str,
        ours: tuple[str, float],
        peer: tuple[str, float],
        target: float | None,
        answers: tuple[str, bool],
    ) -> None:
        """One comparison. A missed target is shown; only a disagreement fails the run."""
        ratio = peer[1] / ours[1]
        goal = "" if target is None else f"{target:g}×" + (" (missed)" if ratio < target else "")
        verdict = answers[0] + ("" if answers[1] else " (WRONG)")
        times = [cell for name, seconds in (ours, peer) for cell in (name, f"{1e3 * seconds:.1f}")]
        print("| " + " | ".join([workload, *times, f"{ratio:.1f}×", goal, verdict]) + " |", flush=True)
        if not answers[1]:
            self.disagreements.append(f"{workload}, {ours[0]}")
