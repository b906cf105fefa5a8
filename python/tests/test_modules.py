"""Each module gives what the command does, from arrays as users hold them."""

import json
import pickle
import re
import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scicube
from scicube import bls, lsp, match, mie, ot

PAIR = {"mass1": [30, 29], "mass2": [20, 21], "spin1z": [0.1, 0]}


def command(*words):
    done = subprocess.run(
        [sys.executable, "-m", "scicube", *map(str, words), "--json"], capture_output=True, check=True
    )
    return json.loads(done.stdout)


def test_a_search_equals_the_command(star, tmp_path):
    path = tmp_path / "star.csv"
    np.savetxt(path, np.transpose(star(0)), delimiter=",", header="time,flux,flux_err")
    want = command("bls", "search", path)["objects"][0]["candidates"][0]
    for found in (
        bls.search(*star(0)),
        bls.Plan().run(path)[0],
        bls.Plan().run(scicube.read_light_curves(path))[0],
    ):
        assert (found.candidates[0].period, found.candidates[0].snr) == (want["period"], want["snr"])
    assert want["period"] == pytest.approx(2.5, rel=1e-3)
    assert bls.spectrum(*star(0), durations=0.12, precision="f32").peaks[0].period == pytest.approx(
        2.5, rel=3e-3
    )
    assert bls.statistics(
        *star(0), period=2.5, duration=0.12, transit_time=100.7
    ).depth.value == pytest.approx(0.01, rel=0.1)
    peak = command("lsp", path, "--min-period", 0.5)["objects"][0]["peaks"][0]
    found = lsp.periodogram(*star(0), min_period=0.5)
    assert found.frequency[found.power.argmax()] == peak["frequency"]
    assert found.peaks[0].false_alarm_probability == peak["false_alarm_probability"]
    assert lsp.false_alarm_probability(found, lsp.false_alarm_level(found, 0.01)) == pytest.approx(0.01)


def test_any_dtype_and_layout():
    rng = np.random.default_rng(0)
    time, value = np.sort(rng.choice(2000, 80, replace=False)), rng.integers(0, 100, 80)
    want = lsp.periodogram(time * 1.0, value * 1.0, grid=(0.01, 0.001, 300)).power
    packed = np.zeros(80, "u1,f8")
    packed["f1"] = value
    for times, values in [
        (time.tolist(), tuple(value.tolist())),
        (time.astype(">i2"), value.astype(np.float16)),
        (time[::-1], value.astype(object)[::-1]),
        (pandas.Series(time), packed["f1"]),
        (np.datetime64("2020-01-01") + time.astype("m8[D]"), value),
        (time * 24 * u.hour, value * u.Jy),
        ([*time, 5, 6], np.ma.masked_equal([*value, -99, np.nan], -99)),
    ]:
        assert_allclose(
            lsp.periodogram(times, values, grid=np.array([0.01, 0.001, 300], object)).power, want, atol=1e-10
        )


def test_a_bad_curve_costs_only_its_own_result(star, tmp_path):
    time, flux, _ = star(1)
    curves = [
        (time, flux),
        (time, flux[:5]),
        tmp_path / "lost.csv",
        (time, ["a"] * len(time)),
        scicube.LightCurve(time, flux, id="last"),
    ]
    for plan in (bls.Plan(), lsp.Plan(peaks=np.int64(2))):
        found = pickle.loads(pickle.dumps(plan.run(curves)))
        assert [own.status == "ok" for own in found] == [True, False, False, False, True]
        assert [own.id for own in found] == [0, 1, str(curves[2]), 3, "last"]
        assert pickle.loads(pickle.dumps(plan)).run(curves[:1])[0].points == found[0].points


def test_a_solution_and_modes_of_velocities():
    rng = np.random.default_rng(0)
    time = rng.uniform(0, 1000, 300)
    instrument = np.where(time < 400, "old", "new")
    planets = 8 * np.sin(2 * np.pi * time / 31) + 3 * np.sin(2 * np.pi * time / 7.7)
    velocity = planets + 50 * (instrument == "new") + rng.normal(0, 2, 300)
    options = {"segment": instrument, "velocities": True, "max_frequency": 1, "keep_power": False}
    found = lsp.periodogram(time, velocity, 1.0, prewhiten="auto", keep_amplitudes=True, **options)
    assert found.solution.period == pytest.approx(31, abs=3 * found.solution.period_error)
    assert [mode.period for mode in found.modes] == pytest.approx([31, 7.7], rel=2e-3)
    points = {found.segments[own.segment]: own for own in found.baseline.zero_points}
    assert (points["new"].offset, points["new"].jitter) == pytest.approx((50, 3**0.5), abs=0.4)
    assert (
        np.corrcoef(found.residuals, (velocity - planets - 50 * (instrument == "new"))[found.rows])[0, 1]
        > 0.97
    )
    assert found.frequency[found.amplitude.argmax()] == pytest.approx(1 / 31, rel=0.01)
    assert len(lsp.periodogram(time, velocity, prewhiten=3, **options).modes) == 3
    assert lsp.periodogram(time, velocity, no_offsets=True, trend=0, **options).solution.period > 500


def test_bands_keep_their_names(star):
    time, _, error = star(2)
    band = np.where(np.arange(len(time)) % 2, "r", "g")
    found = lsp.periodogram(
        time, np.sin(time * 3) + 5 * (band == "r"), error, band, nterms_band=0, max_frequency=2
    )
    assert {found.bands[wave.band]: round(wave.offset) for wave in found.fit.waves} == {"g": 0, "r": 5}


def test_matches(data, tmp_path):
    table = tmp_path / "pair.csv"
    pandas.DataFrame(PAIR).to_csv(table, index=False)
    want = command("match", "pairs", table, table)
    for given in (PAIR, pandas.DataFrame(PAIR), table, match.read_binaries(table)):
        assert_array_equal(match.pairs(given, PAIR).match, want["match"])
    first, second = (np.load(data / f"match/whitened_pairs/{name}.npy") for name in ("a", "b_short"))
    assert match.pairs(first, second, delta_f=0.125).match[0, 0] == pytest.approx(0.9924905, abs=1e-7)

    bank = match.place((15, 25), spin=(-0.5, 0.5), convergence_threshold=50, f_low=30, precision="f32")
    flags = [
        "--mass1",
        "15,25",
        "--spin",
        "-0.5,0.5",
        "--convergence-threshold",
        "50",
        "--f-low",
        "30",
        "--precision",
        "f32",
    ]
    command("match", "place", *flags, "--out", tmp_path / "theirs.hdf")
    match.write_bank(tmp_path / "ours.hdf", bank)
    assert_array_equal(
        match.read_binaries(tmp_path / "ours.hdf"), match.read_binaries(tmp_path / "theirs.hdf")
    )
    fits = match.verify(bank, bank[[7, 3]], f_low=30)
    assert fits.template.tolist() == [7, 3] and fits.effective_fitting_factor == pytest.approx(1)


def test_an_injected_signal_is_found():
    spectrum = np.zeros(16 * 512 + 1, complex)
    signal = match.waveform({"mass1": 29, "mass2": 21}, delta_f=1 / 16)[: len(spectrum)]
    spectrum[: len(signal)] = signal * np.exp(-2j * np.pi * np.arange(len(signal)) / 16 * 9.25)
    wave = np.fft.irfft(spectrum)
    strain = 30 * wave / np.linalg.norm(wave) + np.random.default_rng(0).normal(size=len(wave))
    best = match.snr(
        strain, {"mass1": [12, 29], "mass2": [12, 21]}, sample_rate=1024, psd=[[1, 2 / 1024], [512, 2 / 1024]]
    ).best
    assert (best.template, best.time, best.snr) == (
        1,
        pytest.approx(9.25, abs=0.01),
        pytest.approx(30, abs=4),
    )
    shifted = match.pairs(wave, np.roll(wave, 256), sample_rate=1024)
    assert (shifted.match[0, 0], shifted.delay[0, 0]) == pytest.approx((1, 0.25))


def test_sensors(data):
    folder = data / "ot/greedy_independent"
    town, want = (
        ot.Map.read(folder, floor=-80),
        command("ot", "select", folder, "--floor", -80, "--budget", 4),
    )
    found = ot.select(town, 4)
    assert (found.selected, found.union_error) == (want["selected"], pytest.approx(want["union_error"]))
    scores = ot.score(town, np.array(found.selected))
    assert (scores.o_t, scores.distance_error) == pytest.approx((want["o_t"], want["distance_error"]))
    assert scores.accuracy == pytest.approx(want["accuracy"], abs=6 * scores.accuracy_standard_error)

    rng = np.random.default_rng(0)
    rooms = ot.Map.from_survey(
        np.repeat([[-50, -60], [-50, -40]], 50, 0) + rng.normal(size=(100, 2)), ["hall"] * 50 + ["den"] * 50
    )
    assert [fix.location for fix in ot.locate(rooms, [[np.nan, -41], [-50, -59]])] == [1, 0]
    assert ot.next_sensor(rooms).sensor == 1 and ot.next_sensor(rooms, [-50, -50]).sensor is None


def test_scattering(data):
    folder = data / "mie/gold_dimer"
    spheres, table = mie.read_spheres(folder / "spheres.csv"), pandas.read_csv(folder / "materials.csv")
    want = command(
        "mie", "cluster", folder / "spheres.csv", "--materials", folder / "materials.csv", "--lmax", 6
    )["results"]
    given = (spheres.centres, spheres.radii, table.wavelength, table.n0.to_numpy() + 1j * table.k0.to_numpy())
    found = mie.cluster(
        *given, host=table.n_medium, lmax=6, points=np.full((4, 5, 3), 300), directions=[[90, 0]]
    )
    assert_allclose(found.c_ext, [own["c_ext"] for own in want], rtol=1e-10)
    assert found.near_field.shape == (len(table), 2, 4, 5, 3) and found.far_field.shape == (
        len(table),
        2,
        1,
        2,
    )

    lone = mie.cluster(
        [0, 0, 0], 100, 500, 1.5 + 0.1j, polarization="tm", directions=[0, 0], points=[0, 0, 1e6]
    )
    assert lone.q_ext == pytest.approx(mie.sphere([2 * np.pi / 5, 1], 1.5 + 0.1j).q_ext[0])
    assert lone.c_ext == pytest.approx(500**2 / np.pi * lone.far_field[0].imag)
    assert_allclose(abs(lone.near_field), [1, 0, 0], atol=1e-3)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert np.isnan(mie.cluster(*given, lmax=6, max_iterations=1).c_ext).all()


def test_beams_forces_and_coatings():
    body = ([[0, 0, 0], [0, 0, 0], [150, 0, 20]], [40, 60, 50], [500, 900], [0.3 + 2.9j, 1.5])
    light = {"material": [0, 1, 1], "beam_waist": 600, "focus": (0, 50, 0), "forces": True}
    left, jones = (mie.cluster(*body, **light, polarization=own) for own in ("left", (1, 1j)))
    assert_allclose(left.torque_per_sphere, jones.torque_per_sphere)
    assert left.force_per_sphere.shape == (2, 3, 3) and (left.torque_per_sphere[:, 1, 2] > 0).all()
    assert_allclose(left.beam.absorbed * left.beam.power, left.c_abs_per_sphere[:, 0])
    with pytest.warns(RuntimeWarning, match="max_iterations"):
        assert np.isnan(mie.cluster(*body, **light, max_iterations=1).beam.reflected).all()


def test_coefficients_and_the_t_matrix(tmp_path):
    wavelengths, path = np.array([400, 1200]), tmp_path / "pair.tmat.h5"
    lone = mie.cluster([0, 0, 0], 100, wavelengths, 1.5, polarization="tm", coefficients=True)
    assert lone.order[0] > lone.order[1]
    power = (abs(lone.coefficients) ** 2).sum(axis=(1, 2, 3))
    assert_allclose(power * wavelengths**2 / (4 * np.pi), lone.c_sca)
    pair = mie.cluster(
        [[0, 0, 0], [150, 0, 0]], 60, wavelengths, 1.5 + 0.1j, orientation="random", tmatrix=path
    )
    trace = np.trace(pair.tmatrix, axis1=1, axis2=2).real
    assert_allclose(-trace * wavelengths**2 / (2 * np.pi), pair.c_ext, rtol=1e-6)
    assert_allclose(pair.tmatrix_origin[0], [75, 0, 0])
    assert path.read_bytes().startswith(b"\x89HDF")


def test_an_mstm_input_gives_a_result_for_each_run(data):
    path = data / "untidy/mie/loops.inp"
    runs, want = mie.run(path), command("mie", "run", path)["results"]
    assert_allclose([own.c_ext for own in runs], [own["c_ext"] for own in want], rtol=1e-10)
    assert runs[3].varied == want[3]["varied"]
    (other,) = mie.run(
        data / "untidy/mie/eps.inp", wavelength=[5, 6], index=2 + 0.1j, host=1.1, points=[0, 0, 0]
    )
    want = mie.cluster([[-1.1, 0, 0], [1.1, 0, 0]], 1, [5, 6], 2 + 0.1j, host=1.1, lmax=5, points=[0, 0, 0])
    assert_allclose(other.near_field, want.near_field, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: lsp.periodogram([1, 2, 3, 5], [1j, 2, 3, 1]), ValueError, "real numbers"),
        (lambda: lsp.periodogram([], []), ValueError, "too few"),
        (lambda: lsp.periodogram([[1, 2]], [1, 2]), ValueError, "dimensions"),
        (lambda: lsp.periodogram([1], [1], normalization="none"), ValueError, "normalization"),
        (lambda: lsp.periodogram([1], [1], peaks=-1), ValueError, "peaks"),
        (lambda: lsp.periodogram([1], [1], grid=(0, 1, 10**12)), ValueError, "frequencies"),
        (lambda: lsp.periodogram([1], [1], min_period=1, max_frequency=2), ValueError, "not both"),
        (lambda: lsp.periodogram([1], [1], device="cuda:99"), ValueError, "cuda"),
        (lambda: bls.search([1], [1], precision="f16"), ValueError, "at least f32"),
        (lambda: bls.search([1], [1], planet=2), TypeError, "planet"),
        (lambda: bls.search([1], [1], max_period=5 * u.hour), ValueError, "max_period"),
        (lambda: scicube.read_light_curves("lost.fits"), FileNotFoundError, "lost.fits"),
        (lambda: match.pairs(PAIR, {"mass1": -1, "mass2": 2}), ValueError, "second: row 0"),
        (lambda: match.pairs(PAIR, dict(PAIR, spin1x=0.3)), ValueError, "spin1x"),
        (lambda: match.pairs(PAIR, dict(PAIR, Spin2x=0.3)), ValueError, "Spin2x"),
        (lambda: match.pairs([1j, 2], [1j, 2]), ValueError, "delta_f"),
        (lambda: match.place((25, 15)), ValueError, "mass"),
        (lambda: ot.select(ot.Map([[1, 2], [3, 4]], [[1]]), 1), ValueError, "covariance"),
        (lambda: mie.cluster([[0, 0, 0], [0, 0, 1]], 5, 500, 1.5), ValueError, "overlap"),
        (lambda: mie.cluster([0, 0, 0], 5, 500, 1.5, host=1.3 + 0.1j), ValueError, "host"),
        (lambda: mie.cluster([0, 0, 0], 5, 500, [1.5], material=[1]), ValueError, "material"),
    ],
)
def test_bad_input_names_its_cause(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


@pytest.mark.parametrize("page", ["python", "bls", "lsp", "match", "ot", "mie"])
def test_the_manuals_examples_run(data, page):
    blocks = re.findall(
        r"```python\n(.*?)```", (data.parents[1] / "docs" / f"{page}.md").read_text(), re.DOTALL
    )
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)
