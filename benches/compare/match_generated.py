"""Signals that come from LALSimulation or as arrays, and matches row by row, beside PyCBC."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pycbc.filter
import pycbc.waveform
from igwn_ligolw import ligolw, lsctables, utils

from . import match_peers as peers
from .harness import CORES, Bench, output_of, timed

SIGNALS = 100
ROWS, MOST_ROW_SECONDS = 10_000, 30
#: Rows that PyCBC is timed on. Its time for all is scaled from them.
PEER_ROWS = 100
#: pycbc_banksim 2.11 asks a row for its taper by a method that rows lack.
BANKSIM = """
import runpy, sys
from igwn_ligolw.lsctables import SimInspiral
SimInspiral.get = lambda row, name, usual=None: getattr(row, name, usual)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
NAMES = ("mass1", "mass2", "spin1z", "spin2z")


def injections(signals: np.ndarray, model: str, precesses: bool) -> list[dict[str, float | str]]:
    """These masses and spins, from any side, and perhaps with spins across the orbit's axis."""
    rng = np.random.default_rng(0)

    def injection(signal: np.ndarray) -> dict[str, float | str]:
        row = dict(zip(NAMES, signal, strict=True))
        for body in ("spin1", "spin2"):
            size = precesses * rng.uniform() * np.sqrt(0.95**2 - row[f"{body}z"] ** 2)
            angle = rng.uniform(0, 2 * np.pi)
            row |= {f"{body}x": size * np.cos(angle), f"{body}y": size * np.sin(angle)}
        row |= dict(zip(("coa_phase", "polarization"), rng.uniform(0, 2 * np.pi, 2), strict=True))
        row |= {"inclination": np.arccos(rng.uniform(-1, 1)), "distance": rng.uniform(100, 1000)}
        return row | {"f_lower": 20, "waveform": model, "taper": "TAPER_START", "amp_order": -1}

    return [injection(signal) for signal in signals]


def write_injections(rows: list[dict[str, float | str]], path: Path) -> None:
    table = lsctables.SimInspiralTable.new()
    for number, own in enumerate(rows):
        blank = {
            name.split(":")[-1]: "" if kind == "lstring" else 0 for name, kind in table.validcolumns.items()
        }
        table.append(lsctables.SimInspiral(**(blank | own | {"simulation_id": number})))
    document = ligolw.Document()
    document.appendChild(ligolw.LIGO_LW()).appendChild(table)
    utils.write_filename(document, str(path))


def banksim(bank: Path, rows: list[dict[str, float | str]], folder: Path, rate: int) -> np.ndarray:
    """pycbc_banksim, on a part of the injections in each of several processes."""
    noise = folder / "match-asd.txt"
    np.savetxt(
        noise, np.vstack([peers.CURVE, [2 * rate, 1e-18]]) if rate > 2 * peers.CURVE[-1, 0] else peers.CURVE
    )
    flags = {
        "template-file": bank,
        "template-approximant": "IMRPhenomD",
        "template-start-frequency": peers.F_LOW,
        "signal-approximant": rows[0]["waveform"],
        "signal-start-frequency": rows[0]["f_lower"],
        "signal-sample-rate": max(rate, 8192),
        "filter-low-frequency-cutoff": peers.F_LOW,
        "filter-sample-rate": rate,
        "filter-signal-length": 8,
        "asd-file": noise,
    }
    command = [sys.executable, "-c", BANKSIM, Path(sys.executable).with_name("pycbc_banksim")]
    command += [f"--{name}={value}" for name, value in flags.items()]
    files, running = [folder / f"match-banksim-{part}.xml" for part in range(CORES)], []
    for file, part in zip(files, np.array_split(np.arange(len(rows)), CORES), strict=True):
        write_injections([rows[row] for row in part], file)
        own = [*command, "--signal-file", file, "--match-file", file.with_suffix(".txt")]
        running.append(
            subprocess.Popen(own, env=os.environ | {"OMP_NUM_THREADS": "1"}, stderr=subprocess.PIPE)
        )
    for process in running:
        said = process.communicate()[1]
        if process.returncode:
            sys.exit(f"pycbc_banksim failed:\n{said.decode()}")
    return np.concatenate([np.loadtxt(file.with_suffix(".txt"), usecols=0, ndmin=1) for file in files])


def generated(bench: Bench, bank: Path, common: list[object]) -> None:
    signals = bench.columns("match-signals.csv").T[:SIGNALS]
    # A time series has no set place on banksim's grid of lags, so that grid is made too fine to matter.
    for model, precesses, count, rate, flags in (
        ("IMRPhenomXPHM", True, SIGNALS, 2 * peers.F_HIGH, ["--maximum", "grid"]),
        ("SEOBNRv4_opt", False, 20, 16384, []),
    ):
        rows, file = injections(signals[:count], model, precesses), bench.workloads / f"match-{model}.xml"
        write_injections(rows, file)
        verify = ["match", "verify", "--signals", file, "--delta-f", 1 / 8, *flags, *common]
        ours, printed = bench.warm([*verify, "--bank", bank], repeat=3)
        one = bench.workloads / "match-one.csv"
        one.write_text("mass1,mass2\n30,15\n")
        alone, _ = bench.warm([*verify, "--bank", one], repeat=2)
        start = time.perf_counter()
        theirs = banksim(bank, rows, bench.workloads, rate)
        seconds = time.perf_counter() - start
        error = np.abs(printed["fitting_factor"] - theirs).max()
        verdict = f"within {error:.0e}; with one template ours takes {1e3 * alone.warm:.0f} ms", error < 1e-3
        bench.row(
            f"{count} injections of {model}",
            ("f32", ours),
            (f"pycbc_banksim at {rate} Hz", seconds),
            None,
            verdict,
        )


def arrays(bench: Bench, bank: Path, common: list[object]) -> None:
    signals = bench.columns("match-signals.csv").T[:SIGNALS]
    for model, precesses in (("IMRPhenomD", False), ("IMRPhenomXPHM", True)):
        spectra = np.zeros((SIGNALS, 4 * peers.F_HIGH + 1), complex)
        for spectrum, row in zip(spectra, injections(signals, model, precesses), strict=True):
            plus = pycbc.waveform.get_fd_waveform(approximant=model, delta_f=0.25, **row)[0].numpy()
            spectrum[: len(plus)] = plus[: len(spectrum)]
        file = bench.workloads / "match-arrays.npy"
        np.save(file, spectra)
        verify = ["match", "verify", "--bank", bank, "--signals", file, "--delta-f", 0.25, *common]
        (quick, screened), (slow, exact) = bench.warm(verify), bench.warm([*verify, "--exhaustive"], repeat=2)
        error = np.abs(np.subtract(screened["fitting_factor"], exact["fitting_factor"])).max()
        verdict = f"within {error:.0e}; the worst is {min(exact['fitting_factor']):.2f}", error < 1e-6
        bench.row(
            f"{SIGNALS} arrays of {model}", ("screened", quick), ("--exhaustive", slow.warm), 5, verdict
        )


def rowwise(bench: Bench, common: list[object]) -> None:
    """Neutron stars, each against itself with a little more spin."""
    rng = np.random.default_rng(0)
    first = np.column_stack([rng.uniform(1.2, 1.6, (ROWS, 2)), rng.uniform(-0.05, 0.05, (ROWS, 2))])
    sets = first, first + rng.uniform(0, 0.01, first.shape) * [0, 0, 1, 1]
    files = [bench.workloads / f"match-rows-{side}.csv" for side in range(2)]
    for file, rows in zip(files, sets, strict=True):
        np.savetxt(file, rows, delimiter=",", header=",".join(NAMES), comments="")
    command = bench.command(["match", "pairs", "--rowwise", *files, "--approximant", "TaylorF2", *common])
    ours, text = timed(lambda: output_of(command), repeat=1)
    printed = json.loads(text)

    def matches(rows: np.ndarray) -> list[float]:
        made = (peers.pycbc_spectra(own[rows], "TaylorF2", printed["band"]["delta_f"]) for own in sets)
        return [pycbc.filter.match(a, b, v1_norm=1, v2_norm=1)[0] for a, b in zip(*made, strict=True)]

    seconds, theirs = timed(lambda: peers.shared_out(matches, np.arange(PEER_ROWS)), repeat=1)
    gain = printed["match"][:PEER_ROWS] - theirs
    late = f"; over the target of {MOST_ROW_SECONDS} s" * (ours > MOST_ROW_SECONDS)
    verdict = (
        f"ours less theirs: {gain.min():.0e} to {gain.max():.0e}{late}",
        -1e-3 < gain.min() < gain.max() < 0.03,
    )
    peer = f"PyCBC, scaled from {PEER_ROWS} rows", seconds * ROWS / PEER_ROWS
    bench.row("10⁴ rows of neutron stars; whole process", ("f32", ours), peer, None, verdict)


def compare(bench: Bench, bank: Path, common: list[object]) -> None:
    os.environ["SCICUBE_PYTHON"] = sys.executable
    arrays(bench, bank, common)
    rowwise(bench, common)
    generated(bench, bank, common)
