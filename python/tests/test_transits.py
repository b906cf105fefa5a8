"""The whole transit search, from Python."""

import lightkurve
import numpy as np
import pytest
from astropy.time import Time

from scicube import bls


def sector(start, level, depth=0.003):
    time = start + np.arange(0, 13, 0.01)
    spots = 0.004 * np.sin(time * 1.3)
    dips = depth * (np.abs((time - 1401.1 + 1.65) % 3.3 - 1.65) < 0.055)
    noise = np.random.default_rng(start).normal(0, 5e-4, time.size)
    return time, level * (1 + spots) * (1 - dips + noise), np.full(time.size, level * 5e-4)


def as_lightkurve(time, flux, error):
    return lightkurve.LightCurve(time=Time(time, format="btjd", scale="tdb"), flux=flux, flux_err=error)


def test_sectors_are_joined_flattened_and_drawn(tmp_path):
    sectors = [sector(1400, 900.0), sector(1428, 70.0)]
    found = bls.search(sectors, plot=tmp_path / "sheet.svg")
    best = found.candidates[0]
    assert best.flags == [] and best.false_alarm_probability < 1e-10 and best.red_snr > 30
    assert best.fit.period == pytest.approx(3.3, abs=4 * best.fit.period_error + 2e-4)
    flat = found.flattened
    assert flat.flux * flat.trend == pytest.approx(np.concatenate([own[1] for own in sectors]))
    assert np.median(np.abs(flat.flux - 1) / flat.flux_err) == pytest.approx(0.69, abs=0.05)
    assert "odd and even" in (tmp_path / "sheet.svg").read_text()

    curves = [as_lightkurve(*own) for own in sectors]
    assert bls.search(lightkurve.LightCurveCollection(curves)).candidates[0].period == pytest.approx(
        best.period
    )
    assert bls.search(curves[0]).candidates[0].transit_time == pytest.approx(1401.1, abs=0.005)


def test_a_known_planet_is_masked():
    star = sector(1400, 1.0)
    for given, mask in [(star, (3.3, 1401.1, 0.11)), (as_lightkurve(*star), [(3.3, 2458401.1, 0.11)])]:
        found = bls.Plan(mask=mask, keep_flattened=True).run([given])[0]
        assert "not_significant" in found.candidates[0].flags and found.single_transits == []
        assert found.flattened.flux.min() < 0.997


def test_what_cannot_be_used_is_refused(tmp_path):
    star = sector(1400, 1.0)
    for options, cause in [
        ({"mask": [3.3, 1401.1]}, "mask"),
        ({"plot": tmp_path / "sheet.doc"}, "sheet.doc"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bls.search(*star, **options)
