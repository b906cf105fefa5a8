"""The match workloads as sbank and PyCBC do them. Work that divides is spread over all cores."""

import contextlib
import io
import runpy
import sys
from collections.abc import Callable
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pycbc.filter
import pycbc.waveform
from pycbc.types import FrequencySeries
from sbank.bank import Bank
from sbank.overlap import SBankComputeMatch, SBankWorkspaceCache
from sbank.waveforms import waveforms
from threadpoolctl import threadpool_limits

from .harness import CORES, HERE

F_LOW, F_HIGH = 30, 1024
ASD_FILE = HERE.parent.parent / "algorithms/match/data/aligo_o4_asd.csv"
CURVE = np.loadtxt(ASD_FILE, delimiter=",", skiprows=1)
TAU0_WINDOW = 0.15
WORKSPACE = SBankWorkspaceCache()
JOBS: dict[str, Callable[[int], Any]] = {}


def psd(frequencies: np.ndarray) -> np.ndarray:
    logs = np.interp(np.log(np.maximum(frequencies, 1)), np.log(CURVE[:, 0]), np.log(CURVE[:, 1]))
    return np.exp(2 * logs)


@cache
def asd(delta_f: float) -> np.ndarray:
    frequencies = np.arange(int(F_HIGH / delta_f) + 1) * delta_f
    return np.where(frequencies >= F_LOW, np.sqrt(psd(frequencies)), np.inf)


def run_part(number: int) -> np.ndarray:
    # Each process has a core. OpenMP threads beside it would only spin.
    with threadpool_limits(1):
        return np.asarray(JOBS["part"](number))


def shared_out(work: Callable[[np.ndarray], Any], rows: np.ndarray) -> np.ndarray:
    """`work` on a part of the rows in each of several forked processes."""
    parts = np.array_split(rows, CORES)
    # A forked process inherits the job, which need not be pickled.
    with (
        patch.dict(JOBS, {"part": lambda number: work(parts[number])}),
        get_context("fork").Pool(CORES) as pool,
    ):
        return np.concatenate(pool.map(run_part, range(CORES), chunksize=1))


def new_bank() -> Bank:
    return Bank(psd, F_LOW, cache_waveforms=True, nhood_size=TAU0_WINDOW, fhigh_max=F_HIGH)


def sbank_spectra(rows: np.ndarray, delta_f: float) -> list[Any]:
    bank = new_bank()
    return [
        waveforms["TaylorF2"](*row, bank).get_whitened_normalized(delta_f, ASD=asd(delta_f)) for row in rows
    ]


def sbank_matches(first: list[Any], second: list[Any]) -> list[list[float]]:
    return [[SBankComputeMatch(a, b, WORKSPACE) for b in second] for a in first]


def sbank_fitting_factors(templates: np.ndarray, signals: np.ndarray, delta_f: float) -> list[float]:
    bank = new_bank()
    made = [waveforms["IMRPhenomD"](*row, bank) for row in templates]
    times = np.array([template.tau0 for template in made])

    def best(row: np.ndarray) -> float:
        signal = waveforms["IMRPhenomD"](*row, bank)
        near = np.flatnonzero(np.abs(times - signal.tau0) < TAU0_WINDOW)
        return max(bank.compute_match(made[place], signal, delta_f, ASD=asd(delta_f)) for place in near)

    return [best(row) for row in signals]


def sbank_place(flags: list[object], out: Path) -> None:
    """The sbank program, in this process, so that its imports are not timed."""
    noise = out.with_name("match-psd.txt")
    np.savetxt(noise, CURVE ** [1, 2])
    out.unlink(missing_ok=True)
    common = ["--reference-psd", noise, "--flow", F_LOW, "--fhigh-max", F_HIGH, "--output-filename", out]
    with patch("sys.argv", ["sbank", *map(str, flags + common)]), contextlib.redirect_stdout(io.StringIO()):
        runpy.run_path(str(Path(sys.executable).with_name("sbank")), run_name="__main__")


def pycbc_spectra(rows: np.ndarray, model: str, delta_f: float) -> list[FrequencySeries]:
    """Whitened, in single precision, with a norm of 1."""

    def spectrum(row: np.ndarray) -> FrequencySeries:
        named = dict(zip(("mass1", "mass2", "spin1z", "spin2z"), row, strict=True))
        plus, _ = pycbc.waveform.get_fd_waveform(
            approximant=model, delta_f=delta_f, f_lower=F_LOW, f_final=F_HIGH, **named
        )
        plus.resize(len(asd(delta_f)))
        whitened = FrequencySeries(plus.numpy() / asd(delta_f), delta_f)
        return (whitened / pycbc.filter.sigma(whitened)).astype(np.complex64)

    return [spectrum(row) for row in rows]


def pycbc_matches(first: list[FrequencySeries], second: list[FrequencySeries]) -> list[list[float]]:
    return [[pycbc.filter.match(a, b, v1_norm=1, v2_norm=1)[0] for b in second] for a in first]


def pycbc_bank(path: Path) -> np.ndarray:
    table = pycbc.waveform.TemplateBank(str(path)).table
    return np.array([table[name] for name in ("mass1", "mass2", "spin1z", "spin2z")], dtype=float).T
