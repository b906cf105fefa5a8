"""Files and tables as astropy, pandas, pyarrow, PyCBC and sbank write and read them."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from astropy.timeseries import TimeSeries
from astropy.utils.masked import Masked

import scicube
from scicube import bls, lsp, match, mie, ot

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(3)
MJD = 58400 + np.arange(1200) / 48
MAG = 12 + 0.01 * ((MJD - 58401) % 3.1 < 0.12) + RNG.normal(0, 0.001, len(MJD))
ERROR = RNG.uniform(0.9e-3, 1.1e-3, len(MJD))
BAD = np.arange(len(MJD)) % 97 == 5

ASTROPY_FORMATS = {
    "ecsv": {"format": "ascii.ecsv"},
    "ecsv with commas and masks": {"format": "ascii.ecsv", "delimiter": ",", "serialize_method": "data_mask"},
    "fits": {"format": "fits"},
    "parquet": {"format": "parquet"},
    "votable": {"format": "votable"},
    "binary votable": {"format": "votable", "tabledata_format": "binary"},
    "binary2 votable": {"format": "votable", "tabledata_format": "binary2"},
    "ipac": {"format": "ascii.ipac"},
}


def command(*arguments):
    ended = subprocess.run(
        [sys.executable, "-m", "scicube", "--json", *map(str, arguments)], capture_output=True, check=False
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def assert_is_the_curve(curve, time=MJD, origin=2400000.5):
    np.testing.assert_allclose(curve.time, time[~BAD], rtol=0, atol=1e-8)
    np.testing.assert_allclose(curve.value, MAG[~BAD], rtol=1e-12)
    np.testing.assert_allclose(curve.error, ERROR[~BAD], rtol=1e-9)
    assert (curve.magnitudes, curve.time_origin) == (True, origin)


@pytest.mark.parametrize("kind", [*ASTROPY_FORMATS, "memory"])
def test_every_format_keeps_units_and_masks(kind, tmp_path):
    table = Table(
        {
            "time": (MJD - 58400) * 24 * u.h,
            "flux": MaskedColumn(np.where(BAD, 5, MAG), mask=BAD, unit="mag"),
            "flux_err": ERROR * 1000 * u.mmag,
            "remark": np.where(BAD, "thin cloud", ""),
        }
    )
    if kind != "memory":
        table.write(tmp_path / "star", **ASTROPY_FORMATS[kind])
    [curve] = scicube.read_light_curves(table if kind == "memory" else tmp_path / "star")
    assert_is_the_curve(curve, MJD - 58400, None)


@pytest.mark.parametrize("kind", ["ecsv", "fits", "parquet", "memory"])
@pytest.mark.parametrize("time_format", ["mjd", "isot", "unix"])
def test_a_time_series_keeps_its_clock_and_its_keywords(kind, time_format, tmp_path):
    time = Time(MJD, format="mjd", precision=6)
    time.format = time_format
    data = {"flux": MAG * u.ABmag, "flux_err": Masked(ERROR * u.mag, BAD)}
    series = TimeSeries(time=time, data=data, meta={"OBJECT": "HD 1", "AXIS": np.arange(2)})
    if kind != "fits":
        series.meta |= {"RADIUS": np.nan, 3: None}
    else:
        del series.meta["AXIS"]
    if kind != "memory":
        series.write(tmp_path / "star", **ASTROPY_FORMATS[kind])
    [curve] = scicube.read_light_curves(series if kind == "memory" else tmp_path / "star")
    assert_is_the_curve(curve, MJD + (2400000.5 - curve.time_origin), curve.time_origin)
    assert curve.id == "HD 1"


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "lz4", None, "memory"])
def test_a_data_frame_keeps_its_dates_ids_and_nulls(compression, tmp_path):
    dates = pd.to_datetime(MJD - 40587, unit="D", utc=True).tz_convert("Asia/Tokyo").rename("date")
    frame = pd.DataFrame(
        {
            "source_id": np.uint64(2**63 + 1),
            "mag": pd.array(np.where(BAD, np.nan, MAG), "Float64"),
            "mag_err": ERROR,
            "filter": pd.Categorical(["r"] * len(MJD)),
            "flag": pd.array([None, False] * 600, "boolean"),
        },
        index=dates,
    )
    if compression != "memory":
        frame.to_parquet(tmp_path / "star", compression=compression, row_group_size=170)
    [curve] = scicube.read_light_curves(frame if compression == "memory" else tmp_path / "star")
    assert_is_the_curve(curve)
    assert curve.id == "9223372036854775809" and set(curve.band) == {"r"}


@pytest.mark.parametrize("kind", ["lists", "structures", "votable", "dictionary", "data frame"])
def test_each_cell_may_hold_a_list(kind, tmp_path):
    lists = {
        "mjd": [MJD, MJD[:0], MJD[:7]],
        "mag": [MAG, MAG[:0], MAG[:7]],
        "magerr": [ERROR, ERROR[:0], ERROR[:7]],
    }
    lists["catflags"] = [32768 * BAD[: len(own)] for own in lists["mjd"]]
    given = tmp_path / "stars"
    columns = {"objectid": [7, 8, 9], **lists}
    if kind == "lists":
        pq.write_table(
            pa.table(columns), given, data_page_version="2.0", row_group_size=2, data_page_size=512
        )
    elif kind == "structures":
        rows = [{name: own[star].tolist() for name, own in lists.items()} for star in range(3)]
        pq.write_table(pa.table({"objectid": [7, 8, 9], "lc": rows}), given)
    elif kind == "votable":
        fields = "".join(f'<FIELD name="{name}" datatype="double" arraysize="*"/>' for name in lists)
        cells = [
            [str(star + 7), *(" ".join(map(str, own[star])) for own in lists.values())] for star in range(3)
        ]
        rows = "".join("<TR><TD>" + "</TD><TD>".join(row) + "</TD></TR>" for row in cells)
        given.write_text(
            f'<VOTABLE><RESOURCE><TABLE><FIELD name="objectid" datatype="long"/>{fields}'
            f"<DATA><TABLEDATA>{rows}</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"
        )
    else:
        given = columns if kind == "dictionary" else pd.DataFrame(columns)
    curves = scicube.read_light_curves(given)
    assert [(curve.id, len(curve.time)) for curve in curves] == [("7", 1187), ("8", 0), ("9", 6)]
    assert_is_the_curve(curves[0])


def test_a_long_parquet_survey_gives_whole_curves(tmp_path):
    stars, points = 2100, 1000
    time = pa.ListArray.from_arrays(np.arange(stars + 1) * points, np.arange(stars * points, dtype=float))
    pq.write_table(
        pa.table({"id": np.arange(stars), "time": time, "flux": time}), tmp_path / "s", row_group_size=800
    )
    curves = scicube.read_light_curves(tmp_path / "s")
    assert [curve.id for curve in curves] == list(map(str, range(stars)))
    assert np.array_equal(np.concatenate([curve.value for curve in curves]), np.arange(stars * points))


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
def test_a_survey_of_a_hundred_thousand_curves_streams_in_little_memory(tmp_path):
    stars, points = 100_000, 150
    ends = np.arange(stars + 1) * points
    columns = {
        name: pa.ListArray.from_arrays(ends, RNG.random(ends[-1], np.float32)) for name in ("hmjd", "mag")
    }
    pq.write_table(pa.table({"objectid": np.arange(stars), **columns}), tmp_path / "s", compression="zstd")
    script = (
        "import sys, scicube; scicube._native.command(sys.argv);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    flags = [
        "lsp",
        tmp_path / "s",
        "--device",
        "cpu",
        "--grid",
        "1,1,4",
        "--shard",
        "99/100",
        "--threads",
        "2",
    ]
    ended = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, text=True, check=True)
    *rows, kilobytes = ended.stdout.splitlines()
    assert rows[-1].startswith("99999") and int(kilobytes) < 500_000


def test_the_tables_of_a_fits_file_are_put_on_one_clock(tmp_path):
    halves = []
    for rows, origin, band in [(slice(600), 2400000.5, "g"), (slice(600, None), 2457000, "r")]:
        columns = {"TIME": MJD + (2400000.5 - origin), "MAG": MAG, "MAG_ERR": ERROR, "BAD": BAD}
        halves.append(fits.table_to_hdu(Table(columns, meta={"JDREF": origin, "FILTER": band})[rows]))
    targets = fits.table_to_hdu(Table({"id": [1], "ra": [2.0]}))
    fits.HDUList([fits.PrimaryHDU(), targets, *halves]).writeto(tmp_path / "star")
    [curve] = scicube.read_light_curves(tmp_path / "star")
    assert_is_the_curve(curve)
    assert (curve.band[0], curve.band[-1]) == ("g", "r")


@pytest.mark.parametrize("unit", [u.mag, u.ABmag, u.mmag])
def test_a_quantity_in_magnitudes_is_searched_as_such(unit):
    scale = 1000 if unit is u.mmag else 1
    want = bls.search(MJD, MAG, ERROR, magnitudes=True).candidates[0]
    got = bls.search(MJD * u.d, MAG * scale * unit, ERROR * u.mag).candidates[0]
    assert want.period == pytest.approx(3.1, abs=0.003)
    assert (got.period, got.depth, got.snr) == pytest.approx((want.period, want.depth, want.snr))
    spectrum = bls.spectrum(MJD, MAG * scale * unit, periods=[2.5, want.period], durations=[0.12])
    assert spectrum.depth[1] == pytest.approx(0.01, rel=0.1)


def test_python_and_the_shell_read_a_table_alike(tmp_path):
    frame = pd.DataFrame(
        {"HJD": MJD + 2400000.5, "g_mag": MAG, "g_err": ERROR, "r_mag": MAG - 1, "r_err": ERROR}
    )
    frame["quality"] = BAD * 4
    frame.to_csv(tmp_path / "star.csv")
    [want] = command("bls", "search", tmp_path / "star.csv")["objects"]
    for got in (bls.search(frame), bls.search(tmp_path / "star.csv"), bls.Plan().run([dict(frame)])[0]):
        assert (got.points, got.dropped_rows) == (want["points"], 2 * BAD.sum())
        assert got.candidates[0].period == pytest.approx(want["candidates"][0]["period"])
    assert want["candidates"][0]["depth"] == pytest.approx(0.0092, rel=0.05)
    assert lsp.periodogram(frame, min_period=2).bands == ["g", "r"]


def test_files_of_one_name_have_two_ids(tmp_path):
    paths = [tmp_path / folder / "lc.csv" for folder in "ab"]
    for path in paths:
        path.parent.mkdir()
        pd.DataFrame({"mjd": MJD, "mag": MAG}).to_csv(path)
    assert [found.id for found in lsp.Plan(min_period=2).run(paths)] == list(map(str, paths))


def test_pandas_reads_the_parquet_that_is_written(tmp_path):
    stars = pd.DataFrame({"id": np.repeat(["=é", "007"], 600), "mjd": MJD, "mag": MAG})
    stars.to_parquet(tmp_path / "stars.parquet")
    for name in ("out.parquet", "out.npy"):
        command("lsp", tmp_path / "stars.parquet", "--grid", "0.001,1e-5,600000", "--out", tmp_path / name)
    got, want = pd.read_parquet(tmp_path / "out.parquet"), np.load(tmp_path / "out.npy")
    assert pq.ParquetFile(tmp_path / "out.parquet").num_row_groups > 1
    assert list(got) == list(want.dtype.names) and all(np.array_equal(got[name], want[name]) for name in got)


@pytest.mark.parametrize(
    "row",
    [
        {"mass1": 20, "mass2": 10, "chi1": 0.8, "chi2": -0.5},
        {
            "Mass_1": 20 * u.Msun,
            "Mass_2": (10 * u.Msun).to(u.kg),
            "chi_1": 0.8,
            "chi_2": -0.5,
            "chi_eff": 0.37,
        },
        {"mass_1_source": 10, "mass_2_source": 5, "redshift": 1, "spin_1z": 0.8, "spin_2z": -0.5},
        {"mtotal": 30, "q": 2, "a_1": 0.8, "a_2": 0.5, "tilt_1": 0 * u.deg, "tilt_2": 180 * u.deg},
        pd.Series({"chirp_mass": 200**0.6 / 30**0.2, "mass_ratio": 0.5, "s1z": 0.8, "s2z": -0.5}),
    ],
)
def test_a_binary_is_the_same_under_any_names(row):
    plain = {"mass1": 20, "mass2": 10, "spin1z": 0.8, "spin2z": -0.5}
    assert match.pairs(row, plain).match[0, 0] == pytest.approx(1, abs=1e-8)


def test_spins_in_a_dictionary_are_used_or_refused():
    plain = {"mass1": 20, "mass2": 10}
    assert match.pairs(plain | {"chi1": 0.8, "chi2": 0.8}, plain).match[0, 0] == pytest.approx(
        0.198, abs=1e-3
    )
    with pytest.raises(ValueError, match="chi_eff"):
        match.pairs(plain | {"chi_eff": 0.7}, plain)
    assert match.pairs(plain | {"chi_eff": 0.7}, plain, skip_columns=["chi_eff"]).match[
        0, 0
    ] == pytest.approx(1)


@pytest.mark.parametrize(
    "row",
    [
        {"approximant": "TaylorF2", "mass1": 1.5, "mass2": 1.2, "lambda1": 400, "lambda2": 1500},
        {"approximant": "TaylorF2", "mass1": 9, "mass2": 8, "f_final": 400, "distance": 40, "inclination": 1},
        {
            "approximant": "IMRPhenomD",
            "mass1": 9,
            "mass2": 8,
            "f_final": 100.1,
            "distance": 3,
            "inclination": 2,
        },
    ],
)
def test_a_waveform_ends_and_fades_as_pycbcs_does(row):
    from pycbc.waveform import get_fd_waveform

    want = np.trim_zeros(get_fd_waveform(**row, f_lower=40, delta_f=0.25)[0].numpy(), "b")
    got = np.trim_zeros(match.waveform(row, f_low=40, delta_f=0.25), "b")
    np.testing.assert_allclose(abs(got), abs(want), rtol=1e-6)


@pytest.mark.parametrize("extension", ["npy", "txt", "hdf"])
def test_pycbcs_saved_series_are_read(extension, tmp_path):
    from pycbc.psd import aLIGOZeroDetHighPower
    from pycbc.waveform import get_td_waveform

    series = get_td_waveform(approximant="IMRPhenomD", mass1=30, mass2=25, f_lower=20, delta_t=1 / 2048)[0]
    noise = aLIGOZeroDetHighPower(8193, 0.125, 15)
    for name, own in {"time": series, "frequency": series.to_frequencyseries(), "psd": noise}.items():
        own.save(str(tmp_path / f"{name}.{extension}"))
    for name in ("time", "frequency"):
        paths = [tmp_path / f"{own}.{extension}" for own in (name, "psd")]
        found = match.pairs(paths[0], {"mass1": 30, "mass2": 25}, psd=paths[1], f_low=25)
        assert found.match[0, 0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", ["bank.hdf", "bank.xml", "bank.xml.gz"])
def test_pycbc_and_sbank_read_a_placed_bank(name, tmp_path):
    from pycbc.waveform import FilterBank

    path, grown = tmp_path / name, tmp_path / f"grown-{name}"
    region = ["--mass1", "20,25", "--spin", "0,0.2", "--f-low", "30", "--convergence-threshold", "20"]
    count = command("match", "place", *region, "--out", path)["templates"]
    ours = match.read_binaries(path)
    assert len(ours) == count and set(ours["approximant"]) == {"IMRPhenomD"}

    bank = FilterBank(str(path), 2049, 0.25, np.complex64, approximant="IMRPhenomD")
    for column in ("mass1", "mass2", "spin1z", "spin2z", "f_lower"):
        np.testing.assert_allclose(bank.table[column], ours[column], rtol=1e-6)
    theirs = bank[0]
    flat = [[1, 1], [2000, 1]]
    assert match.pairs(theirs, ours[:1], psd=flat).match[0, 0] == pytest.approx(1, abs=1e-4)

    noise = tmp_path / "psd.txt"
    np.savetxt(noise, [[frequency, 1e-46] for frequency in range(1, 2050)])
    ranges = "--mass1-min 20 --mass1-max 25 --spin1-min 0 --spin1-max 0.2 --aligned-spin"
    flags = f"--approximant IMRPhenomD {ranges} --flow 30 --match-min 0.8 --convergence-threshold 3 --instrument H1"
    files = ["--reference-psd", noise, "--bank-seed", path, "--output-filename", grown, "--verbose"]
    ended = subprocess.run(
        [Path(sys.executable).with_name("sbank"), *flags.split(), *files], capture_output=True, check=False
    )
    assert ended.returncode == 0, ended.stderr.decode()
    assert f"with {count} precomputed templates" in ended.stdout.decode()


def test_a_survey_and_its_readings_may_be_data_frames():
    means = np.array([[-50.0, -70, -99], [-70, -50, -80], [-99, -72, -55]])
    levels = np.repeat(means, 30, axis=0) + RNG.normal(0, 2, (90, 3))
    frame = pd.DataFrame(np.where(levels < -90, 100, levels), columns=["a", "b", "c"])
    frame["scan_id"], frame["room"] = np.arange(90), np.repeat(["hall", "den", "shed"], 30)
    radio_map = ot.Map.from_survey(frame)
    assert list(radio_map.sensor_names) == ["a", "b", "c"] and np.max(radio_map.means) < -45
    fixes = ot.locate(radio_map, frame[["c", "room", "a", "b"]])
    assert [fix.location for fix in fixes] == list(np.repeat([0, 1, 2], 30))


def test_spheres_may_be_a_table_with_units():
    table = QTable({"x": [0, 1] * u.um, "y": [0, 0] * u.um, "z": [0, 0] * u.um, "radius": [20, 30] * u.nm})
    table["eps1"], table["eps2"] = -3.0, 4.0
    spheres = mie.read_spheres(table)
    assert spheres.centres[1, 0] == 1000 and list(spheres.radii) == [20, 30]
    assert spheres.index == pytest.approx([1 + 2j])


def visit(rng, offset=0.0):
    """Four samples at each point of a grid, whose levels change by 3 dB from one visit to the next."""
    grid = np.array([(x, y) for x in range(0, 30, 3) for y in range(0, 30, 3)], float)
    sites = np.random.default_rng(0).uniform(0, 30, (8, 2))
    means = -40 - 30 * np.log10(np.hypot(np.linalg.norm(grid[:, None] - sites, axis=2), 3)) + offset
    levels = np.repeat(means + rng.normal(0, 3, means.shape), 4, axis=0) + rng.normal(0, 1, (400, 8))
    frame = pd.DataFrame(levels, columns=[f"ap{sensor}" for sensor in range(8)])
    return frame, np.repeat(grid, 4, axis=0)


def test_a_survey_promises_what_a_later_visit_gets(tmp_path):
    rng = np.random.default_rng(1)
    (first, places), (later, _) = visit(rng), visit(rng, offset=-6)
    radio_map = pickle.loads(pickle.dumps(ot.Map.from_survey(first, places)))
    chosen = ot.select(radio_map, 5, require=["ap3"])
    real = ot.validate(radio_map, later, places, subset=chosen.selected)
    assert chosen.selected[0] == 3 and chosen.error_distance == pytest.approx(real.error_distance, rel=0.3)
    assert real.offset == pytest.approx(-6, abs=1)

    first.assign(x=places[:, 0], y=places[:, 1])[:200].to_csv(tmp_path / "a.csv", index=False)
    first.assign(x=places[:, 0], y=places[:, 1])[200:].to_csv(tmp_path / "b.csv", index=False)
    for logs in (tmp_path, [tmp_path / "a.csv", tmp_path / "b.csv"]):
        table = later.assign(x=places[:, 0], y=places[:, 1])
        found = ot.validate(ot.Map.from_survey(logs), table, subset=chosen.selected)
        assert found.error_distance == pytest.approx(real.error_distance)
    with pytest.raises(ValueError, match="give places"):
        ot.validate(radio_map, later)

    # A map that was changed is taken as it stands.
    radio_map.covariance = 1e-4 * np.eye(8)
    assert ot.score(radio_map).accuracy == 1
    radio_map.devices = list("aabbccdd")
    assert ot.select(radio_map, 1, require=[3]).selected == [2, 3]


def test_labels_validate():
    levels = np.repeat([[-50.0, -60], [-50, -40]], 20, 0) + RNG.normal(size=(40, 2))
    labels, positions = ["hall"] * 20 + ["den"] * 20, {"den": (0, 0.001), "hall": (0, 0)}
    rooms = ot.Map.from_survey(levels, labels, positions=positions, in_degrees=True)
    assert ot.validate(rooms, [[-50, -41], [-50, -59], [-50, -60]], ["den", "hall", "shed"]).accuracy == 2 / 3
    assert ot.validate(rooms, [[-50, -41]], ["hall"]).error_distance == pytest.approx(110.57, abs=0.01)
