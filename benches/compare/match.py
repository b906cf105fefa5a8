"""Matches, fitting factors and placement beside sbank and PyCBC."""

import os
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pycbc.fft import get_backend_names

from . import match_generated, match_strain
from . import match_peers as peers
from .harness import Bench, timed, whole_process

FINE, COARSE = 1 / 64, 1 / 4
BAND: list[object] = ["--f-low", peers.F_LOW, "--f-high", peers.F_HIGH, "--precision", "f32"]
NOISE: list[object] = [*BAND, "--asd-file", peers.ASD_FILE]
REAL_BANK = "data/match/H1L1-SBANK_FOR_GW150914ER10.xml.gz"
# The peers look for the peak on a grid of lags, which loses up to this.
GRID_LOSS = 0.03
# sbank's parabola overshoots by up to this.
OVERSHOOT = 0.01
# Two standard errors of the difference between two banks' shares of signals that are missed.
SAMPLING = 0.025
MOST_MEGABYTES = 2000
# Of sbank's bank.
SIZE_TARGET = 0.8


def judge(ours: object, theirs: np.ndarray, peer: str) -> tuple[str, bool]:
    gain = np.array(ours) - theirs
    agrees = gain.min() > -(OVERSHOOT if peer == "sbank" else 1e-5) and gain.max() < GRID_LOSS
    return f"ours less theirs: {gain.min():.0e} to {gain.max():.0e}", agrees


def matrix(bench: Bench) -> None:
    first, second = (bench.columns(f"match-{name}.csv").T for name in ("first", "second"))
    files = [bench.workloads / f"match-{name}.csv" for name in ("first", "second")]
    ours, printed = bench.warm(
        ["match", "pairs", *files, "--approximant", "TaylorF2", "--delta-f", FINE, *NOISE]
    )
    ways = {
        "sbank": (lambda rows: peers.sbank_spectra(rows, FINE), peers.sbank_matches, 60, 1.5),
        "PyCBC": (lambda rows: peers.pycbc_spectra(rows, "TaylorF2", FINE), peers.pycbc_matches, None, None),
    }
    arrays = [file.with_suffix(".npy") for file in files]
    for file, rows in zip(arrays, (first, second), strict=True):
        np.save(file, [spectrum.numpy() for spectrum in peers.pycbc_spectra(rows, "TaylorF2", FINE)])
    from_arrays, also_printed = bench.warm(["match", "pairs", *arrays, "--delta-f", FINE, *BAND])

    def beside(
        name: str, spectra: Callable, matches: Callable, target: float | None, array_target: float | None
    ) -> None:
        def from_rows(part: np.ndarray) -> list[list[float]]:
            return matches(spectra(part), spectra(second))

        seconds, theirs = timed(partial(peers.shared_out, from_rows, first), repeat=1)
        verdict = judge(printed["match"], theirs, name)
        bench.row("48 × 48, parameters", ("f32", ours), (name, seconds), target, verdict)
        made, others = spectra(first), spectra(second)

        def from_made(part: np.ndarray) -> list[list[float]]:
            return matches([made[place] for place in part], others)

        seconds, theirs = timed(partial(peers.shared_out, from_made, np.arange(len(made))), repeat=1)
        verdict = judge(also_printed["match"], theirs, name)
        bench.row("48 × 48, arrays", ("f32", from_arrays), (name, seconds), array_target, verdict)

    for name, way in ways.items():
        beside(name, *way)


def bank_file(bench: Bench) -> tuple[str, Path]:
    """The published bank if SCICUBE_DATA has it, or else one that is placed over much the same region."""
    if "SCICUBE_DATA" in os.environ:
        return "real bank", Path(os.environ["SCICUBE_DATA"]) / REAL_BANK
    out = bench.workloads / "match-bank.hdf"
    region = ["--mass1", "10,90", "--mass2", "10,50", "--total-mass", "20,100", "--spin", "-0.95,0.95"]
    bench.warm(["match", "place", *region, "--minimal-match", 0.98, "--out", out, *NOISE], repeat=1)
    return "placed bank", out


def fitting_factors(bench: Bench) -> None:
    name, bank = bank_file(bench)
    verify = ["match", "verify", "--bank", bank, "--approximant", "IMRPhenomD", "--delta-f", COARSE, *NOISE]
    ours, printed = bench.warm([*verify, "--signals", bench.workloads / "match-signals.csv"])
    templates, signals = peers.pycbc_bank(bank), bench.columns("match-signals.csv").T
    # Neighbours in chirp time share templates, so each process makes fewer.
    order = np.argsort(signals[:, :2].prod(axis=1) ** 3 / signals[:, :2].sum(axis=1))
    seconds, theirs = timed(
        lambda: peers.shared_out(
            lambda part: peers.sbank_fitting_factors(templates, part, COARSE), signals[order]
        )
    )
    verdict = judge(np.array(printed["fitting_factor"])[order], theirs, "sbank")
    bench.row(f"fitting factors, {name}", ("f32", ours), ("sbank", seconds), 150, verdict)

    wide = bench.columns("match-many-signals.csv").T[:1000]
    wide[::5, :2] *= np.geomspace(0.12, 5, 200)[:, None]
    file = bench.workloads / "match-wide.csv"
    np.savetxt(file, wide, delimiter=",", header="mass1,mass2,spin1z,spin2z", comments="")
    (quick, screened), (slow, exact) = (
        bench.warm([*verify, "--signals", file, *flags], repeat=1) for flags in ([], ["--exhaustive"])
    )
    error = np.abs(np.subtract(screened["fitting_factor"], exact["fitting_factor"])).max()
    verdict = f"within {error:.0e}; the worst is {min(exact['fitting_factor']):.2f}", error < 1e-5
    bench.row(
        "1000 signals, a fifth rescaled; cold",
        ("screened", quick),
        ("--exhaustive", slow.warm),
        None,
        verdict,
    )


def placement(bench: Bench) -> None:
    ours, theirs = (bench.workloads / f"match-{name}.hdf" for name in ("ours", "sbank"))
    rule: list[object] = ["--match-min", 0.97, "--convergence-threshold", 100, "--approximant", "IMRPhenomD"]
    region = ["--mass1", "15,25", "--mass2", "15,25", "--spin", "-0.5,0.5"]
    seconds, _ = bench.warm(["match", "place", *region, *rule, "--out", ours, *NOISE])
    flags = [
        *rule,
        "--mass1-min",
        15,
        "--mass1-max",
        25,
        "--spin1-min",
        -0.5,
        "--spin1-max",
        0.5,
        "--aligned-spin",
    ]
    peer, _ = timed(
        lambda: peers.sbank_place([*flags, "--cache-waveforms", "--iterative-match-df-max", 2], theirs)
    )

    fresh = np.random.default_rng(0).uniform([15, 15, -0.5, -0.5], [25, 25, 0.5, 0.5], (500, 4))
    banks = [peers.pycbc_spectra(peers.pycbc_bank(path), "IMRPhenomD", COARSE) for path in (ours, theirs)]
    signals = peers.pycbc_spectra(fresh, "IMRPhenomD", COARSE)
    own, other = (np.max(peers.pycbc_matches(bank, signals), axis=0) for bank in banks)
    share = len(banks[0]) / len(banks[1])
    goal = f"target {SIZE_TARGET:.0%}" + ", missed" * (share > SIZE_TARGET)
    sizes = f"{len(banks[0])} templates against {len(banks[1])}, {share:.0%} ({goal})"
    cover = f"by PyCBC, mean fits {own.mean():.4f} and {other.mean():.4f}"
    missed = [np.mean(fits < 0.97) for fits in (own, other)]
    agrees = len(banks[0]) <= 1.1 * len(banks[1]) and own.mean() > other.mean() - 0.002
    agrees = agrees and missed[0] < missed[1] + SAMPLING
    verdict = f"{sizes}; {cover}, with {missed[0]:.1%} and {missed[1]:.1%} below 0.97"
    bench.row("placement", ("f32", seconds), ("sbank, one core", peer), 100, (verdict, agrees))


def memory(bench: Bench) -> None:
    files = [bench.workloads / f"match-many-{name}.csv" for name in ("templates", "signals")]
    command = bench.command(["match", "verify", "--bank", files[0], "--signals", files[1], *NOISE])
    seconds, megabytes = whole_process(command, repeat=1)
    verdict = " (over the target)" if megabytes > MOST_MEGABYTES else ""
    print(
        f"\n10,000 signals and 100,000 templates, whole process: {seconds:.1f} s, {megabytes:.0f} MB{verdict}"
    )


def compare(bench: Bench) -> None:
    bench.heading(
        f"Template match: sbank {version('sbank')}, PyCBC {version('pycbc')} with {get_backend_names()[0]}"
    )
    for measure in (matrix, fitting_factors, placement):
        measure(bench)
    match_generated.compare(bench, bank_file(bench)[1], NOISE)
    match_strain.compare(bench)
    memory(bench)
