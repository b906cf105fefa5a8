"""Python's keywords are Rust's options, and `docs/python-reference.md` is made from them."""

import inspect
import os
from pathlib import Path

import numpy as np
import pandas
import pytest

import scicube
import scicube.dask
from scicube import bls, lsp, match, mie, ot
from scicube._keywords import DOCUMENTED

MODULES = [scicube, bls, lsp, match, ot, mie, scicube.dask]
PAGE = Path(__file__).parents[2] / "docs" / "python-reference.md"
#: Keywords whose flag has no default of its own, though the job has one.
SETTLED_BY_THE_JOB = {"nterms": 1, "host": 1.0, "columns": "", "f_low": 20.0}
#: A flag that names a file to write is a switch in Python, where the result holds the array.
OUTPUTS = ("coefficients", "tmatrix")
TIME = np.linspace(0, 12, 400)
FLUX = 1 - 0.01 * (TIME % 2.3 < 0.2) + np.random.default_rng(0).normal(0, 1e-3, 400)
BINARIES = {"mass1": [30.0, 35.0], "mass2": [25.0, 20.0]}


def public():
    for module in MODULES:
        for name in module.__all__:
            member = getattr(module, name)
            if callable(member):
                yield f"{module.__name__}.{name}", member
            for method in ("read", "from_survey", "run"):
                if inspect.isclass(member) and hasattr(member, method):
                    yield f"{module.__name__}.{name}.{method}", getattr(member, method)


def test_the_defaults_are_those_of_the_commands():
    compared = 0
    for function, flags in DOCUMENTED.items():
        for name, flag in flags.items():
            own, rusts = inspect.signature(function).parameters[name].default, flag["default"]
            if name == "device" or (rusts is None and (name, own) in SETTLED_BY_THE_JOB.items()):
                continue
            compared += 1
            if name in OUTPUTS:
                assert own is False and rusts is None, (function, name)
            elif rusts is None:
                assert own in (None, ()), (function, name)
            elif isinstance(own, bool | str):
                assert str(own).lower() == rusts, (function, name)
            elif isinstance(own, tuple):
                assert ",".join(map(str, own)) == rusts, (function, name)
            else:
                assert own == float(rusts), (function, name)
    assert compared > 80


def test_help_shows_every_keyword_with_its_type():
    for name, member in public():
        if member is not scicube.Result:
            for parameter in inspect.signature(member).parameters.values():
                assert parameter.kind is not parameter.VAR_KEYWORD, name
                assert parameter.annotation is not parameter.empty or parameter.name == "self", name
        assert member.__doc__ and " --" not in member.__doc__, name


def test_the_reference_page_is_current():
    page = "# Python reference\n\nThis page is made from what `help()` shows. [Python](python.md) is the introduction.\n"
    seen = {}
    for name, member in public():
        parameters = [] if member is scicube.Result else inspect.signature(member).parameters.values()
        bare = inspect.Signature(
            [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
        )
        text, _, keywords = inspect.getdoc(member).partition("\n\n- ")
        if keywords:
            first = seen.setdefault(keywords, name)
            text += f"\n\n- {keywords}" if first == name else f"\n\nThe keywords are those of `{first}`."
        page += f"\n## `{name}`\n\n`{name.rsplit('.')[-1]}{bare}`\n\n{text}\n"
    if os.environ.get("SCICUBE_WRITE_DOCS"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page, "run this test with SCICUBE_WRITE_DOCS=1"


@pytest.mark.parametrize("name", [own.name for own in scicube.algorithms()])
def test_any_algorithm_runs_its_sample(name):
    assert scicube.run(name, scicube.sample(name), device="cpu")


def test_a_case_may_hold_arrays_and_nan():
    case = scicube.sample("lsp")
    want = scicube.run("lsp", case)[0]["Ok"]
    series = case["input"][0]
    for key in ("time", "value", "error"):
        series[key] = np.append(series[key], np.nan)
    got = scicube.run("lsp", case)[0]["Ok"]
    assert got["power"] == want["power"] and got["dropped_rows"] == 1
    case["params"]["normalisation"] = "psd"
    with pytest.raises(ValueError, match="normalisation"):
        scicube.run("lsp", case)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bls.search(TIME, FLUX, detrend=False, window=1.0), "window"),
        (lambda: bls.search(TIME, FLUX, method="quick"), "method: unknown variant"),
        (lambda: bls.search(TIME, FLUX, min_priod=1), "min_priod"),
        (lambda: bls.spectrum(TIME, FLUX, durations=0.2, periods=[2.3], min_period=1), "not both"),
        (lambda: lsp.periodogram(TIME, FLUX, frequencies=[1.0], samples_per_peak=9), "not both"),
        (lambda: lsp.periodogram(TIME, FLUX, nterms=1.5), "nterms"),
        (lambda: match.pairs(BINARIES, BINARIES, sample_rate=4096), "sample_rate"),
        (lambda: match.place((20, 21), signal_approximant="TaylorF2"), "signal_approximant"),
        (lambda: mie.cluster([0, 0, 0], 50, 500, 1.5, incidences=10), "incidences"),
        (lambda: mie.cluster([0, 0, 0], 50, 500, 1.5, field="internal"), "points"),
        (lambda: mie.cluster(pandas.DataFrame({"z": [0], "y": [0], "x": [1]}), 50, 500, 1.5), "not a table"),
        (lambda: ot.score(ot.Map(np.eye(2), np.eye(2)), pandas.DataFrame([[1, 0]])), "subset"),
        (lambda: ot.Map.from_survey(np.eye(4), [0, 0, 1, 1], skip_columns=["a"]), "skip_columns"),
    ],
)
def test_what_makes_no_sense_is_refused(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_a_data_frames_columns_name_the_sensors():
    means = pandas.DataFrame({"north": [-40.0, -70.0], "south": [-70.0, -40.0]})
    radio_map = ot.Map(means, np.eye(2))
    assert ot.locate(radio_map, pandas.DataFrame({"south": [-41.0], "north": [-69.0]}))[0].location == 1
    with pytest.raises(ValueError, match="same order"):
        ot.score(ot.Map(means, pandas.DataFrame(np.eye(2), columns=["south", "north"])))


def test_the_next_sensor_is_none_where_none_would_tell_anything():
    radio_map = ot.Map([[0.0, 0.0, 5.0], [50.0, 0.0, 0.0]], np.eye(3))
    assert ot.next_sensor(radio_map).sensor == 0
    assert ot.next_sensor(radio_map, exclude=[0]).sensor == 2
    assert ot.next_sensor(radio_map, [0.0, np.nan, np.nan]).sensor is None


def test_an_exception_holds_its_place(tmp_path):
    with pytest.raises(ValueError) as raised:
        match.verify(
            BINARIES, {"mass1": [30.0, 30.0], "mass2": [25.0, 25.0], "approximant": ["TaylorF2", "X"]}
        )
    assert (raised.value.argument, raised.value.row) == ("signals", 1)
    path = tmp_path / "spheres.csv"
    path.write_text("x,y,z,r\n0,0,0,1\n3,0,0,1\n6,0,zero,1\n9,0,0,1\n")
    with pytest.raises(ValueError) as raised:
        mie.read_spheres(path)
    assert (Path(raised.value.file), raised.value.line) == (path, 4)
