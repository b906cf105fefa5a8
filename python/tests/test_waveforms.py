"""Waveforms from LALSimulation and from a user's function, and the filter's statistics, beside PyCBC."""

import functools
import json
import subprocess
import sys

import lal
import lalsimulation
import numpy as np
import pandas
import pycbc.filter
import pytest
from pycbc.events.ranking import newsnr
from pycbc.noise import noise_from_psd
from pycbc.psd import aLIGOZeroDetHighPower, interpolate
from pycbc.vetoes import power_chisq
from pycbc.waveform import get_fd_waveform, get_td_waveform

from scicube import match

PLAIN = {"mass1": 20, "mass2": 10}
PRECESSING = PLAIN | {"spin1x": 0.6, "spin2y": -0.3, "spin1z": 0.2, "inclination": 1.2, "coa_phase": 0.7}
PSD = aLIGOZeroDetHighPower(8193, 1 / 8, 10)
BAND = {"psd": PSD, "f_low": 25, "f_high": 1024, "delta_f": 1 / 8}


def theirs(row, model):
    """The match with the plain binary, and the optimal SNR."""
    if model in ("SEOBNRv4_opt", "SpinTaylorT4"):
        parts = get_td_waveform(approximant=model, delta_t=1 / 8192, f_lower=12, f_ref=25, **row)
        series = parts[0].taper_timeseries("TAPER_START")
        series.resize(64 * 8192)
        signal = pycbc.types.FrequencySeries(series.to_frequencyseries().numpy()[::8], 1 / 8)
    else:
        plus, cross = get_fd_waveform(approximant=model, delta_f=1 / 8, f_lower=25, **row)
        angle = 2 * row.get("polarization", 0)
        signal = plus * np.cos(angle) - cross * np.sin(angle)
    template = get_fd_waveform(approximant="IMRPhenomD", delta_f=1 / 8, f_lower=25, **PLAIN)[0]
    for own in (signal, template):
        own.resize(len(PSD))
    return pycbc.filter.optimized_match(template, signal, PSD, 25)[0], pycbc.filter.sigma(signal, PSD, 25)


@pytest.mark.parametrize(
    ("model", "row", "tolerance"),
    [
        (
            "IMRPhenomXAS",
            PLAIN | {"spin1z": 0.1, "inclination": 1, "polarization": 0.5, "distance": 400},
            1e-8,
        ),
        ("IMRPhenomPv2", PRECESSING | {"polarization": 0.4, "distance": 400}, 1e-8),
        ("IMRPhenomXPHM", PRECESSING, 1e-5),
        ("TaylorF2", PLAIN | {"phase_order": 6}, 1e-8),
        ("SEOBNRv4_opt", PLAIN | {"spin2z": 0.1}, 1e-3),
        ("SpinTaylorT4", PRECESSING | {"spin1z": 0}, 1e-3),
    ],
)
def test_any_model_is_pycbcs(model, row, tolerance):
    found = match.verify(PLAIN, row | {"approximant": model}, **BAND)
    assert (found.fitting_factor[0], found.sigma[0]) == pytest.approx(theirs(row, model), rel=2 * tolerance)


def test_phenomx_is_lals_to_the_last_digits():
    rng = np.random.default_rng(0)
    total, ratio = np.geomspace(8, 200, 60), rng.permutation(np.geomspace(1, 100, 60))
    rows = {"mass1": total * ratio / (1 + ratio), "mass2": total / (1 + ratio)}
    rows |= dict(zip(("spin1z", "spin2z"), rng.uniform(-0.99, 0.99, (2, 60)), strict=True))
    lals = functools.partial(get_fd_waveform, approximant="IMRPhenomXAS")
    found = match.pairs(rows, rows, rowwise=True, approximant="IMRPhenomXAS", signal_approximant=lals, **BAND)
    assert found.status == ["ok"] * 60 and found.match.min() > 1 - 1e-11
    assert np.abs(found.delay).max() < 1e-8 and np.abs(found.phase).max() < 1e-5


def test_bilbys_angles_are_converted(tmp_path):
    angles = {
        "theta_jn": 1.1,
        "phi_jl": 1.3,
        "tilt_1": 1.0,
        "tilt_2": 2.0,
        "phi_12": 0.4,
        "a_1": 0.6,
        "a_2": 0.3,
    }
    inclination, *spins = lalsimulation.SimInspiralTransformPrecessingNewInitialConditions(
        *angles.values(), 20 * lal.MSUN_SI, 10 * lal.MSUN_SI, 50, 0.7
    )
    names = [f"spin{body}{axis}" for body in (1, 2) for axis in "xyz"]
    row = (
        PLAIN
        | dict(zip(names, spins, strict=True))
        | {"inclination": inclination, "coa_phase": 0.7, "f_ref": 50}
    )
    path = tmp_path / "bilby.csv"
    pandas.DataFrame([PLAIN | angles | {"phase": 0.7, "reference_frequency": 50, "chi_p": 0.5}]).to_csv(path)
    for given in (path, match.read_binaries(path, approximant="IMRPhenomXPHM")):
        assert match.pairs(given, row, approximant="IMRPhenomXPHM").match[0, 0] == pytest.approx(1, abs=1e-9)


def test_the_command_goes_on_past_a_signal_that_fails(data, tmp_path):
    def verify(signals, *flags):
        bank = data / "untidy/match/nospin_bank.csv"
        words = [
            sys.executable,
            "-m",
            "scicube",
            "match",
            "verify",
            "--json",
            "--bank",
            bank,
            "--signals",
            signals,
        ]
        return subprocess.run([*words, *flags], capture_output=True, text=True, check=False)

    found = json.loads(verify(data / "untidy/match/static_precessing.hdf").stdout)
    assert found["fitting_factor"] == pytest.approx([0.82494, 0.57068], abs=1e-4)
    path, out = tmp_path / "signals.csv", tmp_path / "out.csv"
    models = ["SEOBNRv4_opt", "IMRPhenomXPHM", "PhenSpinTaylor", "IMRPhenomD"]
    rows = PLAIN | {"spin1x": [0.5, 0, 0, 0], "eccentricity": [0, 0.1, 0, 0], "approximant": models}
    pandas.DataFrame(rows).to_csv(path)
    done = verify(path, "--out", out)
    found, table = json.loads(done.stdout), pandas.read_csv(out)
    assert (
        found["fitting_factor"] == [None, None, None, pytest.approx(1)]
        and table.status.tolist() == found["status"]
    )
    for status, cause in zip(
        found["status"], ("transverse spins", "no eccentricity", "ended", "ok"), strict=True
    ):
        assert cause in status
    assert "signals.csv: row 1, counting from 0: IMRPhenomXPHM failed" in done.stderr
    assert verify(path, "--signal-approximant", "SEOBNRv4_ROM").returncode == 2


def test_a_function_gets_the_columns_that_it_takes():
    def heavier(mass1, mass2, delta_f, f_lower, boost):
        if boost < 0:
            raise ValueError("no such boost")
        return match.waveform({"mass1": mass1 * boost, "mass2": mass2}, delta_f=delta_f, f_low=f_lower)

    rows = {"mass1": [20, 20, 10, 0], "mass2": 10, "boost": [1, -1, 2, 1]}
    found = match.verify(PLAIN, rows, signal_approximant=heavier)
    assert found.status[:3] == ["ok", "ValueError: no such boost", "ok"] and "a mass of 0" in found.status[3]
    assert found.template.tolist() == [0, -1, 0, -1]
    assert found.fitting_factor[[0, 2]] == pytest.approx([1, 1])
    with pytest.raises(ValueError, match="complex spectrum"):
        match.verify(PLAIN, rows, signal_approximant=lambda: np.ones(9))


def test_the_snr_and_chi_squared_are_pycbcs():
    strain = noise_from_psd(128 * 2048, 1 / 2048, PSD, seed=3)
    psd = interpolate(PSD, strain.delta_f)
    signal, template = (
        get_fd_waveform(approximant="IMRPhenomD", delta_f=strain.delta_f, f_lower=25, distance=900, **row)[0]
        for row in (PLAIN | {"mass1": 20.15}, PLAIN)
    )
    for own in (signal, template):
        own.resize(len(psd))
    strain += signal.to_timeseries().numpy()[np.arange(len(strain)) - 60 * 2048]
    best = match.snr(strain, PLAIN, psd=PSD, f_low=25).best
    sample = round(best.time * 2048)
    snr = pycbc.filter.matched_filter(template, strain, psd, 25)[sample]
    chisq = power_chisq(template, strain, 16, psd, 25)[sample] / 30
    assert best.time == pytest.approx(60, abs=0.05) and chisq > 1.2
    assert best.snr * np.exp(1j * best.phase) == pytest.approx(snr, rel=2e-3)
    assert (best.reduced_chisq, best.reweighted_snr) == pytest.approx(
        (chisq, newsnr(abs(snr), chisq)), rel=0.03
    )
    generated = match.snr(strain, PLAIN, psd=PSD, f_low=25, approximant="IMRPhenomPv2").best
    assert generated.snr == pytest.approx(best.snr, rel=0.01) and generated.time == pytest.approx(
        60, abs=0.05
    )


def test_place_has_the_shells_options():
    listed = match.place(proposals={"mass1": [20, 20.001, 30], "mass2": 10})
    assert listed["mass1"].tolist() == [20, 30] and listed.report.coverage is None
    assert not match.place((5, 20), max_proposals=1, f_high=512).report.converged
    bank = match.place((30, 40), convergence_threshold=100, nudge=False)
    assert bank.report.coverage.by_masses > 0.97
    with pytest.raises(ValueError, match="not both"):
        match.place((20, 30), proposals=PLAIN)
