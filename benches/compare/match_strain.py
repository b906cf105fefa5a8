"""A bank on an hour of strain, beside a loop over PyCBC's `matched_filter`."""

import numpy as np
import pycbc.filter
import pycbc.psd
import pycbc.waveform
from pycbc import DYN_RANGE_FAC
from pycbc.types import FrequencySeries, TimeSeries

from . import match_peers as peers
from .harness import Bench, timed

SECONDS, RATE, TEMPLATES = 4096, 2048, 100
#: PyCBC's segments, and what their start and their end lose, in seconds.
SEGMENT, LEAD, TRAIL = 256, 12, 4
MERGER, SNR = 1500.25, 15
MOST_MEGABYTES = 1000


def template(row: np.ndarray, delta_f: float) -> FrequencySeries:
    named = dict(zip(("mass1", "mass2", "spin1z", "spin2z"), row, strict=True))
    plus, _ = pycbc.waveform.get_fd_waveform(
        approximant="IMRPhenomD", delta_f=delta_f, f_lower=peers.F_LOW, f_final=peers.F_HIGH, **named
    )
    plus.resize(round(RATE / 2 / delta_f) + 1)
    return plus


def strain(signal: np.ndarray) -> np.ndarray:
    """Gaussian noise with one signal."""
    frequencies = np.fft.rfftfreq(SECONDS * RATE, 1 / RATE)
    density = peers.psd(frequencies)
    parts = np.random.default_rng(0).normal(size=(2, len(frequencies)))
    wave = template(signal, 1 / SECONDS).numpy() * np.exp(-2j * np.pi * frequencies * MERGER)
    wave *= SNR / np.sqrt(4 / SECONDS * np.sum(np.abs(wave) ** 2 / density))
    return np.fft.irfft(wave + (parts[0] + 1j * parts[1]) * np.sqrt(density * SECONDS / 4)) * RATE


def loudest(samples: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """Each template's highest SNR and its time, in single precision. There is no gating and no chi-squared."""
    scaled = (samples * DYN_RANGE_FAC).astype(np.float32)
    psd = pycbc.psd.interpolate(TimeSeries(scaled, 1 / RATE).psd(4), 1 / SEGMENT)
    psd = pycbc.psd.inverse_spectrum_truncation(psd, 4 * RATE, low_frequency_cutoff=peers.F_LOW - 10)
    starts = [*range(0, SECONDS - SEGMENT, SEGMENT - LEAD - TRAIL), SECONDS - SEGMENT]
    parts = (TimeSeries(scaled[start * RATE :][: SEGMENT * RATE], 1 / RATE) for start in starts)
    segments = [part.to_frequencyseries() / psd for part in parts]

    def of_template(row: np.ndarray) -> tuple[float, float]:
        own = (template(row, 1 / SEGMENT) * DYN_RANGE_FAC).astype(np.complex64)
        norm, peaks = pycbc.filter.sigmasq(own, psd, peers.F_LOW), []
        for start, segment in zip(starts, segments, strict=True):
            series = pycbc.filter.matched_filter(own, segment, low_frequency_cutoff=peers.F_LOW, sigmasq=norm)
            snr, sample = series[LEAD * RATE : (SEGMENT - TRAIL) * RATE].abs_max_loc()
            peaks.append((snr, start + LEAD + sample / RATE))
        return max(peaks)

    return peers.shared_out(lambda rows: [of_template(row) for row in rows], bank)


def compare(bench: Bench) -> None:
    bank, file = bench.columns("match-signals.csv").T[:TEMPLATES], bench.workloads / "match-strain.npy"
    samples = strain(bank[0])
    np.save(file, samples)
    flags = ["--sample-rate", RATE, "--f-low", peers.F_LOW, "--precision", "f32"]
    ours, printed = bench.warm(
        ["match", "snr", file, "--bank", bench.workloads / "match-signals.csv", *flags], repeat=5
    )
    seconds, theirs = timed(lambda: loudest(samples, bank), repeat=1)
    own = printed["triggers"][0]
    agrees = abs(own["snr"] / theirs[0, 0] - 1) < 0.02 and abs(own["time"] - theirs[0, 1]) < 1e-3
    heavy = f"; over the target of {MOST_MEGABYTES} MB" * (ours.megabytes > MOST_MEGABYTES)
    verdict = f"SNRs of {own['snr']:.2f} and {theirs[0, 0]:.2f}{heavy}", agrees
    bench.row(f"{SECONDS} s of strain, {TEMPLATES} templates", ("f32", ours), ("PyCBC", seconds), 5, verdict)
