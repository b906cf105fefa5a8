"""The same calls on astropy's classes and on ours."""

import inspect
import pickle

import astropy.timeseries as theirs
import astropy.units as u
import numpy as np
import pytest
from astropy.time import Time, TimeDelta
from astropy.utils.masked import Masked

import scicube.astropy as ours

#: How times, lengths of time and values are given.
DRESSES = {
    "plain": (lambda t: t, 1, 1),
    "quantities": (lambda t: t * u.day, u.day, u.mag),
    "hours": (lambda t: t * 24 * u.hour, u.day, u.Jy),
    "dates": (lambda t: Time(58000, t, format="mjd"), u.day, 1),
    "lapses": (lambda t: TimeDelta(t, format="jd"), u.day, u.electron / u.s),
}


def assert_same(got, want, tolerance=1e-7):
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = tuple(got.values()), tuple(want.values())
    if isinstance(want, tuple):
        for own, other in zip(got, want, strict=True):
            assert_same(own, other, tolerance)
    elif isinstance(want, Time):
        assert np.abs((got - want).jd).max() < 1e-8
    elif isinstance(want, str):
        assert got == want
    else:
        assert getattr(got, "unit", None) == getattr(want, "unit", None) and np.shape(got) == np.shape(want)
        want = np.asarray(want, float)
        np.testing.assert_allclose(np.asarray(got, float), want, rtol=0, atol=tolerance * np.abs(want).max())


@pytest.mark.parametrize("name", ["BoxLeastSquares", "LombScargle", "LombScargleMultiband"])
def test_signatures(name):
    for method, function in inspect.getmembers(getattr(theirs, name), inspect.isroutine):
        if method == "__init__" or not method.startswith("_"):
            want, got = (
                inspect.signature(own).parameters.values()
                for own in (function, getattr(getattr(ours, name), method))
            )
            assert [(p.name, p.default) for p in got if p.kind != p.KEYWORD_ONLY] == [
                (p.name, p.default) for p in want
            ]


@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize("errors", ["none", "one", "each"])
def test_box_least_squares(star, dress, errors):
    (t, y, dy), (times, day, unit) = star(0, points=500), DRESSES[dress]
    given = (times(t), y * unit, {"none": None, "one": 0.002, "each": dy * unit}[errors])
    got, want = ours.BoxLeastSquares(*given), theirs.BoxLeastSquares(*given)
    box, periods = (2.5 * day, 0.12 * day, times(100.7)), np.linspace(2.40013, 2.6, 40) * day
    for call in (
        lambda own: own.autoperiod([0.1, 0.2] * np.array(1.0) * day, minimum_period=1 * day),
        lambda own: (
            own.autopower(
                0.2 * day, minimum_period=2.01234 * day, maximum_period=3 * day, objective="snr"
            ).power
        ),
        lambda own: own.power(periods, 0.1237 * day, oversample=7).depth_snr,
        lambda own: own.power(periods, 0.1237 * day, method="slow").log_likelihood,
        lambda own: own.power(2.5003 * day, 0.1237 * day),
        lambda own: own.compute_stats(*box),
        lambda own: own.model(times(t[::-3]), *box),
        lambda own: own.transit_mask(times(t), *box),
    ):
        assert_same(pickle.loads(pickle.dumps(call(got))), call(want))


@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalization": "psd"},
        {"normalization": "log", "fit_mean": False},
        {"normalization": "model"},
        {"nterms": 3},
        {"fit_mean": False, "center_data": False},
    ],
)
def test_lomb_scargle(star, dress, options):
    (t, noise, dy), (times, day, unit) = star(0, points=60), DRESSES[dress]
    given = (
        times(t),
        (0.002 * np.sin(5 * t) + noise - 0.999) * unit,
        None if dress == "hours" else dy * unit,
    )
    got, want = ours.LombScargle(*given, **options), theirs.LombScargle(*given, **options)
    best, lowest = (0.8 / day).to("1/h") if dress == "hours" else 0.8 / day, 0.1 / day
    calls = [
        lambda own: own.autofrequency(),
        lambda own: own.autofrequency(3, maximum_frequency=2 / day, return_freq_limits=True),
        lambda own: own.autopower("chi2", minimum_frequency=best / 8, nyquist_factor=2),
        lambda own: own.power(np.array([[1, 3], [2, 17]]) * lowest, method="chi2"),
        lambda own: own.power(best, method="chi2", normalization="standard"),
        lambda own: own.model(times(t[::2] + 0.1), best),
        lambda own: own.offset(),
    ]
    if dress == "plain":
        calls += [
            lambda own: own.model_parameters(best),
            lambda own: own.design_matrix(best),
            lambda own: own.design_matrix(best, t[:4]),
        ]
    if "nterms" not in options and "center_data" not in options:
        calls += [
            lambda own: own.distribution([0.1, 0.3]),
            lambda own: own.distribution(0.2, cumulative=True),
        ]
        for method in ("baluev", "davies", "naive", "single"):
            calls.append(
                lambda own, method=method: np.asarray(own.false_alarm_probability([0.2, 0.4], method))
            )
            calls.append(lambda own, method=method: np.asarray(own.false_alarm_level([0.1, 0.01], method)))
    for call in calls:
        assert_same(call(got), call(want), 1e-6)


def test_the_bootstrap_follows_astropys_seed(star):
    got, want = (own.LombScargle(*star(0, points=40)) for own in (ours, theirs))
    options = {
        "method": "bootstrap",
        "maximum_frequency": 1,
        "method_kwds": {"n_bootstraps": 50, "random_seed": 4},
    }
    assert_same(
        got.false_alarm_level([0.5, 0.1], **options),
        want.false_alarm_level([0.5, 0.1], **options).value,
        1e-5,
    )
    assert_same(
        got.false_alarm_probability([0.3, 0.5], **options),
        want.false_alarm_probability([0.3, 0.5], **options),
    )


def test_a_window_and_a_time_series(star):
    t, y, dy = star(0, points=80)
    assert_same(
        *(
            own.LombScargle(t, 1, fit_mean=False, center_data=False).autopower("slow")
            for own in (ours, theirs)
        )
    )
    series = theirs.TimeSeries(
        time=Time(58000 + t, format="mjd"),
        data={"flux": np.where(t < 101, np.nan, y) * u.Jy, "err": dy * 1000 * u.mJy},
    )
    assert_same(
        *(own.LombScargle.from_timeseries(series, "flux", "err").autopower("slow") for own in (ours, theirs))
    )


def test_masked_rows_are_left_out(star):
    t, y, dy = star(0, points=300)
    bad = np.arange(300) % 7 == 0
    wild, dates = np.where(bad, 1e6, y), Time(58000, t, format="mjd")
    holed = dates.copy()
    holed[bad] = np.ma.masked
    for given, clean, day in [
        ((t, np.ma.masked_array(wild, bad), dy), (t[~bad], y[~bad], dy[~bad]), 1),
        (
            (t * u.d, Masked(wild * u.Jy, bad), dy * u.Jy),
            (t[~bad] * u.d, y[~bad] * u.Jy, dy[~bad] * u.Jy),
            u.d,
        ),
        ((holed, wild), (dates[~bad], y[~bad]), u.d),
    ]:
        assert_same(ours.LombScargle(*given).autopower(), theirs.LombScargle(*clean).autopower("slow"), 1e-6)
        assert_same(
            ours.BoxLeastSquares(*given).power(2.5003 * day, 0.12 * day),
            theirs.BoxLeastSquares(*clean).power(2.5003 * day, 0.12 * day),
        )


def test_what_is_lacking_is_named(star):
    t, y, _ = star(0)
    with pytest.raises(NotImplementedError, match="tuning"):
        ours.LombScargle(t, y).autopower("fast", {"tuning": False})
    with pytest.raises(NotImplementedError, match="nterms"):
        ours.LombScargle(t, y, nterms=2).false_alarm_level(0.1)
    with pytest.raises(ValueError, match="frequency needs a unit"):
        ours.LombScargle(t * u.s, y).power(1)
    with pytest.raises(u.UnitConversionError, match="duration"):
        ours.BoxLeastSquares(t, y).autopower(2 * u.hour)
    with pytest.raises(TypeError, match="transit_time"):
        ours.BoxLeastSquares(Time(58000 + t, format="mjd"), y).compute_stats(2, 0.1, 58000)


def test_the_sign_of_an_error_does_not_count():
    t = np.sort(np.random.default_rng(0).uniform(0, 20, 80))
    got, want = (own.LombScargle(t, np.sin(t), np.cos(t)).autopower(method="slow") for own in (ours, theirs))
    np.testing.assert_allclose(got, want, atol=1e-8)


@pytest.mark.parametrize("only_limits", [False, True])
def test_frequencies_take_the_unit_of_the_least(only_limits):
    t = np.sort(np.random.default_rng(0).uniform(0, 20, 80))
    models = (own.LombScargle(t * u.day, np.sin(t)) for own in (ours, theirs))
    assert_same(*(model.autofrequency(5, 5, 1e-5 * u.Hz, None, only_limits) for model in models))


def test_calls_in_a_loop_follow_every_change():
    rng = np.random.default_rng(5)
    frequency = np.linspace(0.1, 3, 50)
    for step in range(24):
        t = np.sort(rng.uniform(0, 30, 40 + step % 3))
        options = {"nterms": 1 + step // 8 % 2, "normalization": ["standard", "psd"][step // 4 % 2]}
        arguments = (t, rng.normal(size=len(t)), 0.1)
        if step % 4 == 2:
            frequency *= 1.01
        got, want = (module.LombScargle(*arguments, **options).power(frequency) for module in (ours, theirs))
        assert_same(got, want)
    with pytest.raises(ValueError, match="points"):
        ours.LombScargle(t[:1], t[:1], **options).power(frequency)


def test_values_are_read_anew_and_no_terms_fit_the_mean(star):
    t, y, dy = star(0, points=80)
    models = [own.LombScargle(t, y, dy) for own in (ours, theirs)]
    y += np.sin(3 * t)
    assert_same(*(model.autopower("slow") for model in models))
    for model in models:
        model.y = np.cos(2 * t)
    assert_same(*(model.autopower("fast", {"use_fft": False}) for model in models), 1e-6)
    assert_same(*(model.false_alarm_level([0, 0.5, 1], "naive") for model in models))
    models = [own.LombScargle(t, y, dy, nterms=0, center_data=False) for own in (ours, theirs)]
    assert_same(*((model.model(t, 2), model.model_parameters(2)) for model in models))
    assert not models[0].power([1, 2]).any()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nterms_base": 2, "nterms_band": 0},
        {"nterms_base": 0, "reg_band": 0.01},
        {"nterms_base": 2, "reg_base": 0.02, "reg_band": 0.1},
        {"reg_base": 5e4, "reg_band": 1e5, "regularize_by_trace": False},
        {"center_data": False},
    ],
)
def test_several_bands(star, options):
    t, y, dy = star(0, points=90)
    bands = np.array(list("rgi") * 30)
    y = y + 0.01 * np.sin(4 * t) * (1 + (bands == "g")) + 0.1 * (bands == "i")
    got, want = (own.LombScargleMultiband(t, y, bands, dy, **options) for own in (ours, theirs))
    assert_same(got.autopower(nyquist_factor=1), want.autopower(nyquist_factor=1), 1e-6)
    if options.get("regularize_by_trace", True):
        assert_same(got.model_parameters(0.64), want.model_parameters(0.64), 1e-6)
    assert_same(got.design_matrix(0.64, t[:5]), want.design_matrix(0.64, t[:5]))
    means = got.model(t, 0.64, ["i", "r"]).mean(axis=1)
    assert means == pytest.approx([y[bands == "i"].mean(), y[bands == "r"].mean()], abs=0.005)
