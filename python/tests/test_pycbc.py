"""The same calls on PyCBC's `match` and on ours."""

import inspect

import numpy as np
import pycbc.filter as theirs
import pytest
from pycbc.psd import aLIGOZeroDetHighPower
from pycbc.waveform import get_fd_waveform, get_td_waveform

import scicube.pycbc as ours


@pytest.fixture(params=["time", "frequency"])
def pair(request):
    if request.param == "time":
        waves = [
            get_td_waveform(approximant=name, mass1=10, mass2=10, f_lower=30, delta_t=1 / 4096)[0]
            for name in ("IMRPhenomD", "SEOBNRv4_opt")
        ]
        length = max(map(len, waves))
    else:
        waves = [
            get_fd_waveform(approximant="IMRPhenomD", mass1=mass, mass2=20, f_lower=25, delta_f=0.25)[0]
            for mass in (30, 30.5)
        ]
        length = 4097
    for wave in waves:
        wave.resize(length)
    bins = length // 2 + 1 if request.param == "time" else length
    return waves, aLIGOZeroDetHighPower(bins, waves[0].delta_f, 30)


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    want, got = (inspect.signature(getattr(own, name)).parameters.values() for own in (theirs, ours))
    assert [(p.name, p.default) for p in got if p.kind != p.KEYWORD_ONLY] == [
        (p.name, p.default) for p in want
    ]


def test_results(pair):
    (first, second), psd = pair
    weighted = {"psd": psd, "low_frequency_cutoff": 31}
    norm = theirs.sigmasq(first, **weighted)
    for options in (
        {},
        weighted,
        {"psd": psd * 1e22, "low_frequency_cutoff": 40, "high_frequency_cutoff": 150.3, "return_phase": True},
        dict(weighted, subsample_interpolation=True, return_phase=True),
        dict(weighted, v1_norm=4 * norm, v2_norm=norm),
    ):
        for waves in ((first, second), (second, first)):
            got, want = ours.match(*waves, **options), theirs.match(*waves, **options)
            assert got == pytest.approx(want, abs=1e-6), options
            assert isinstance(got[1], float) == isinstance(want[1], float)
    assert ours.match(first, second, **weighted, precision="f32") == pytest.approx(
        theirs.match(first, second, **weighted), abs=1e-5
    )
    got, want = (own.optimized_match(first, second, **weighted, return_phase=True) for own in (ours, theirs))
    assert got == pytest.approx(want, abs=1e-3) and got[0] == pytest.approx(want[0], abs=1e-8)


def test_inner_products_and_the_filter(pair):
    (first, second), psd = pair
    for options in ({}, {"psd": psd, "low_frequency_cutoff": 31, "high_frequency_cutoff": 300.1}):
        for name in ("sigma", "sigmasq"):
            assert getattr(ours, name)(first, **options) == pytest.approx(
                getattr(theirs, name)(first, **options), 1e-12, 0
            )
        for name, normalized in (("overlap", True), ("overlap", False), ("overlap_cplx", True)):
            got, want = (
                getattr(own, name)(first, second, **options, normalized=normalized) for own in (ours, theirs)
            )
            assert got == pytest.approx(want, 1e-9, 0)
        for sigmasq in (None, 4.0):
            got, want = (
                own.matched_filter(first, second, **options, sigmasq=sigmasq) for own in (ours, theirs)
            )
            assert (type(got), got.dtype, got.start_time) == (type(want), want.dtype, want.start_time)
            assert got.delta_t == pytest.approx(want.delta_t)
            assert np.abs(got.numpy() - want.numpy()).max() < 1e-10 * np.abs(want.numpy()).max()


def test_the_noise_curves_that_pycbc_takes(pair):
    (first, second), psd = pair
    walled = psd.copy()
    walled[: int(33 / psd.delta_f)] = np.inf
    first[0] = second[0] = 30 * np.abs(first.numpy()).max()
    for options in (
        {"psd": psd.astype(complex), "low_frequency_cutoff": 31},
        {"psd": walled},
        {"psd": walled, "low_frequency_cutoff": psd.delta_f / 2},
        {"low_frequency_cutoff": psd.delta_f / 2},
        {"low_frequency_cutoff": psd.delta_f / 2, "subsample_interpolation": True},
    ):
        got, want = (own.match(first, second, **options, return_phase=True) for own in (ours, theirs))
        assert got == pytest.approx(want, abs=1e-6), options
    cut = {"low_frequency_cutoff": psd.delta_f / 2}
    assert ours.optimized_match(first, second, **cut)[0] == pytest.approx(
        theirs.optimized_match(first, second, **cut)[0]
    )


def test_bad_input_names_its_cause(pair):
    (first, second), psd = pair
    with pytest.raises(ValueError, match="psd must be positive"):
        ours.match(first, second, psd)
    with pytest.raises(ValueError, match="same length"):
        ours.match(first, second[:-10])
    with pytest.raises(TypeError, match="vec2"):
        ours.match(first, np.asarray(second))
