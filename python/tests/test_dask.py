"""`scicube.dask` gives what the same call gives without Dask."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pairs
import pandas
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal, assert_equal

import scicube.dask
from scicube import LightCurve, Result, _dask_workers, bls, lsp, match

GRID = {"grid": (0.1, 0.01, 200), "peaks": 1}
BANK = {"mass1": [20.0, 24.0], "mass2": [10.0, 9.0]}
SIGNALS = {"mass1": [21.0, 23.0, 24.0], "mass2": [10.0, 9.5, 9.0]}
NOISE = np.array([[10, 1e-44], [100, 1e-46], [4000, 1e-45]])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with contextlib.chdir(tmp_path_factory.mktemp("workers")):
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_port=0, dashboard_address=None
        )
    with cluster, Client(cluster) as own:
        yield own


@pytest.fixture
def here(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert os.getcwd() not in client.run(os.getcwd).values()
    return tmp_path


def scatter(client, value):
    # Data that is scattered again under its hash can be lost as its first copy is released.
    return client.scatter(value, hash=False)


def whole(client, value):
    return scatter(client, [value])[0]


def table_of(curve):
    return dict(zip(("time", "flux", "error"), curve, strict=True))


def assert_peaks(table, curves, **options):
    alone = lsp.Plan(**options or GRID).run(curves)
    want = [(own.id, own.status, own.peaks[0].power if "peaks" in own else np.nan) for own in alone]
    assert_equal(list(zip(table.id, table.status, table.power, strict=True)), want)


def assert_fits(table, alone):
    for column in ("fitting_factor", "template", "sigma", "status"):
        assert_array_equal(table[column], alone[column])


def fault(function, *arguments, **keywords):
    with pytest.raises((OSError, ValueError)) as raised:
        function(*arguments, **keywords)
    places = [getattr(raised.value, name, None) for name in ("row", "argument", "file", "line", "filename")]
    return raised.type, str(raised.value), places


def batch(name, count):
    case, inputs = scicube.sample(name), [scicube.sample(name, seed=seed)["input"] for seed in range(count)]
    if isinstance(case["input"], dict):
        key = "optics" if name == "mie-fields" else "binaries"
        return case | {"input": case["input"] | {key: [own[key][0] for own in inputs]}}
    return case | {"input": [own[0] for own in inputs]}


@pytest.mark.parametrize("chunk", [1, 3, None])
def test_curves_are_read_from_the_callers_folder(client, here, star, chunk):
    paths = ["a/star.csv", "./own.csv", here / "full.csv", Path("b/star.csv")]
    for seed, path in enumerate(paths):
        Path(path).parent.mkdir(exist_ok=True)
        pandas.DataFrame(table_of(star(seed, points=60))).to_csv(path, index=False)
    Path("empty.csv").touch()
    paths += ["missing.csv", "empty.csv", here / "gone.csv", f"../{here.name}/a/star.csv"]
    table = scicube.dask.lsp_peaks(client, paths, chunk=chunk, **GRID)
    assert list(table.id[:4]) == ["a/star.csv", "own.csv", "full.csv", "b/star.csv"]
    assert list(table.status == "ok") == [True] * 4 + [False] * 3 + [True]
    assert_peaks(table, paths)
    for curves in (scatter(client, paths), whole(client, paths)):
        assert_peaks(scicube.dask.lsp_peaks(client, curves, chunk=chunk, **GRID), paths)
    assert_peaks(scicube.dask.lsp_peaks(client, iter(paths), chunk=chunk, **GRID), iter(paths))
    assert_peaks(scicube.dask.lsp_peaks(client, "own.csv", **GRID), "own.csv")


@pytest.mark.parametrize("noise", ["psd", "asd"])
def test_waveforms_and_noise_are_read_from_the_callers_folder(client, here, noise):
    pandas.DataFrame(BANK).to_csv("bank.csv", index=False)
    pandas.DataFrame(SIGNALS).to_csv("signals.csv", index=False)
    np.savetxt("noise.txt", NOISE ** [1, 1 if noise == "psd" else 0.5])
    Path("bad.csv").write_text("mass1,mass2\n20,10\n20,ten\n")
    options = {noise: "noise.txt", "f_low": 30}
    alone = match.verify("bank.csv", "signals.csv", **options)
    for signals in ("signals.csv", whole(client, SIGNALS)):
        assert_fits(scicube.dask.fitting_factors(client, Path("bank.csv"), signals, **options), alone)
        for bank in ("missing.csv", "bad.csv"):
            assert fault(scicube.dask.fitting_factors, client, bank, signals) == fault(
                match.verify, bank, SIGNALS
            )


def test_curves_may_be_futures(client, star):
    stars = [star(seed, points=60) for seed in range(5)]
    curves = [*stars[:2], LightCurve(*stars[2], id="named"), table_of(stars[3]), stars[4]]
    mixed = [
        client.submit(lambda: stars[0]),
        scatter(client, stars[1]),
        LightCurve(*scatter(client, stars[2]), id="named"),
        scatter(client, curves[3]),
        stars[4],
    ]
    for given in (mixed, scatter(client, curves), whole(client, curves)):
        assert_peaks(scicube.dask.lsp_peaks(client, given, chunk=2, **GRID), curves)
    frame, frequencies = pandas.DataFrame(curves[3]), np.linspace(0.1, 2, 50)
    for given in (scatter(client, frame), mixed[3]):
        table = scicube.dask.lsp_peaks(client, given, frequencies=scatter(client, frequencies), peaks=1)
        assert_peaks(table, frame, frequencies=frequencies, peaks=1)


class StaysOnTheCluster(list):
    """A list that the caller's process cannot receive."""

    def __init__(self, members, caller):
        assert os.getpid() != caller
        super().__init__(members)
        self.caller = caller

    def __reduce__(self):
        return StaysOnTheCluster, (list(self), self.caller)


def test_futures_are_not_gathered(client, star):
    def remote(members):
        return client.submit(StaysOnTheCluster, members, os.getpid())

    curves = [star(seed, points=60) for seed in range(3)]
    members = [client.submit(lambda *own: own, remote(list(time)), *rest) for time, *rest in curves]
    for given in (members, client.submit(list, members)):
        assert_peaks(scicube.dask.lsp_peaks(client, given, chunk=2, **GRID), curves)
    signals = {name: remote(column) for name, column in SIGNALS.items()}
    assert_fits(scicube.dask.fitting_factors(client, BANK, signals), match.verify(BANK, SIGNALS))
    case = batch("lsp", 3)
    members = [own | {"time": remote(own["time"])} for own in case["input"]]
    assert scicube.dask.run(client, "lsp", case | {"input": members}) == scicube.run("lsp", case)


def test_waveforms_and_noise_may_be_futures(client):
    bank, signals, psd = (
        scatter(client, BANK),
        client.submit(pandas.DataFrame, SIGNALS),
        scatter(client, NOISE),
    )
    table = scicube.dask.fitting_factors(client, bank, signals, psd=psd, chunk=2)
    assert_fits(table, match.verify(BANK, SIGNALS, psd=NOISE))
    spectra = list(np.exp(1j * np.random.default_rng(0).normal(size=(3, 129))))
    table = scicube.dask.fitting_factors(client, spectra[:2], scatter(client, spectra), delta_f=1, chunk=2)
    assert_fits(table, match.verify(spectra[:2], spectra, delta_f=1))
    with pytest.raises(ValueError, match="two scattered dictionaries have the key 'mass1'"):
        scicube.dask.fitting_factors(client, bank, scatter(client, SIGNALS))


@pytest.mark.parametrize("name", [own.name for own in scicube.algorithms() if own.is_batch])
def test_any_batch_is_divided(client, name):
    case = batch(name, 3)
    assert_equal(scicube.dask.run(client, name, case, chunk=2), scicube.run(name, case, device="cpu"))


def test_a_case_may_be_futures(client):
    case = batch("lsp", 3)
    alone = scicube.run("lsp", case, precision="f32")
    for given in (
        case | {"input": scatter(client, case["input"])},
        scatter(client, case),
        whole(client, case),
    ):
        assert scicube.dask.run(client, "lsp", given, module=scicube, chunk=2, precision="f32") == alone


def test_a_batch_may_be_wrapped(client):
    case = batch("match-verify", 3)
    alone = scicube.run("match-verify", case)
    for given in (case | {"input": scatter(client, case["input"])}, whole(client, case)):
        assert scicube.dask.run(client, "match-verify", given, chunk=2) == alone
    binaries = case["input"]["binaries"]
    for change in ({"masses": [-1, 1]}, {"masses": "heavy"}, {"colour": 1}):
        bad = case | {"input": {"binaries": [*binaries, binaries[0] | change]}}
        want = fault(scicube.run, "match-verify", bad)
        assert fault(scicube.dask.run, client, "match-verify", bad, chunk=1) == want


def spoilt(kinds):
    """A series for each letter: good, too short, with uneven columns, with an unknown key, or with text."""
    case = batch("lsp", len(kinds))
    for row, (kind, own) in enumerate(zip(kinds, case["input"], strict=True)):
        short = {key: own[key][: 1 + row % 3] for key in ("time", "value", "error")}
        own |= {"g": {}, "s": short, "u": {"time": [1.0]}, "k": {"flux": []}, "t": {"time": "x"}}[kind]
    return case


@pytest.mark.parametrize("chunk", [1, 2])
def test_a_chunk_of_bad_members_gives_their_errors(client, chunk):
    case = spoilt("sssgss")
    alone = scicube.run("lsp", case)
    assert ["Ok" in own for own in alone] == [False, False, False, True, False, False]
    for given in (case, whole(client, case)):
        assert scicube.dask.run(client, "lsp", given, chunk=chunk) == alone


@pytest.mark.parametrize("kinds", ["sss", "ggu", "ssgu", "ssu", "usgu", "gsgk", "uggt"])
def test_a_refusal_is_that_of_the_whole_input(client, kinds):
    case = spoilt(kinds)
    for chunk in (1, 2):
        assert fault(scicube.dask.run, client, "lsp", case, chunk=chunk) == fault(scicube.run, "lsp", case)


def test_an_empty_input_is_as_without_dask(client):
    assert scicube.dask.run(client, "lsp", batch("lsp", 0)) == []
    case = batch("mie", 0)
    assert fault(scicube.dask.run, client, "mie", case) == fault(scicube.run, "mie", case)
    assert scicube.dask.lsp_peaks(client, []).empty


@pytest.mark.parametrize(("module", "name"), [(pairs, "pairs"), (scicube, "ot")])
def test_any_job_runs_on_each_of_many_inputs(client, module, name):
    case, inputs = module.sample(name), [module.sample(name, seed=seed)["input"] for seed in range(3)]
    alone = [module.run(name, case | {"input": own}, device="cpu") for own in inputs]
    assert alone[0] != alone[1]
    for given in (iter(inputs), scatter(client, inputs), whole(client, inputs)):
        assert scicube.dask.run(client, name, case, inputs=given, module=module, chunk=2) == alone
    with pytest.raises(ValueError, match=r"^inputs\[3\]: not a case"):
        scicube.dask.run(client, name, case, inputs=[*inputs, "text"], module=module, chunk=2)
    with pytest.raises(ValueError, match="does not run in batches.*inputs="):
        scicube.dask.run(client, name, case, module=module)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"client": None}, "must be a distributed.Client"),
        ({"name": "pairs"}, "no algorithm 'pairs': choose from .*lsp"),
        ({"module": "pairs"}, "a plugin's module"),
        ({"case": []}, "must be a dictionary"),
        ({"case": {}}, "no `input`"),
        ({"case": {"input": {}}}, "input must be a list"),
        ({"inputs": 3}, "inputs must be a list"),
        ({"chunk": 0}, "at least 1"),
        ({"chunk": 1.5}, "whole number"),
        ({"device": "abacus"}, "abacus"),
    ],
)
def test_bad_arguments_name_their_cause(client, changes, words):
    with pytest.raises((TypeError, ValueError), match=words):
        scicube.dask.run(**{"client": client, "name": "lsp", "case": batch("lsp", 1)} | changes)


class KillsItsWorkerOnce:
    """Times that kill the first worker to look at them."""

    def __init__(self, times, marker):
        self.times, self.marker = times, marker

    def __array__(self, dtype=None, copy=None):
        if not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return self.times


def test_a_survey_outlives_a_worker(client, star, tmp_path):
    curves = [star(seed, 1.5 + 0.1 * seed, 600) for seed in range(24)] + [([1], [2])]
    for spread, plan, key in (
        (scicube.dask.bls_search, bls.Plan(), "candidates"),
        (scicube.dask.lsp_peaks, lsp.Plan(), "peaks"),
    ):
        client.wait_for_workers(2)
        fatal, before = list(curves), set(client.run(os.getpid).values())
        fatal[12] = (KillsItsWorkerOnce(curves[12][0], tmp_path / key), *curves[12][1:])
        table = spread(client, fatal, chunk=2)
        assert set(client.run(os.getpid).values()) != before
        alone = plan.run(curves)
        want = [(found.id, member.period) for found in alone[:-1] for member in found[key]]
        assert list(zip(table.id, table.period, strict=True))[:-1] == want
        assert (table.id.iloc[-1], table.status.iloc[-1]) == (24, alone[-1].status)


def test_fitting_factors_equal_those_of_one_process(client):
    rng = np.random.default_rng(0)
    bank, signals = (
        {"mass1": rng.uniform(8, 30, count), "mass2": rng.uniform(8, 30, count)} for count in (300, 50)
    )
    table, alone = (
        scicube.dask.fitting_factors(client, bank, signals, f_low=30, chunk=7),
        match.verify(bank, signals, f_low=30),
    )
    for column in ("fitting_factor", "template", "sigma"):
        assert_array_equal(table[column], alone[column])
    assert all(count <= 1 for count in client.run(lambda: len(_dask_workers._warm)).values())


def test_generated_signals_keep_their_parameters_and_statuses(client):
    bank = {"mass1": [20, 24], "mass2": [10, 9]}
    signals = {"mass1": [21, 20, 20], "mass2": 10, "spin1x": [0.5, 0.1, 1.5], "approximant": "IMRPhenomXP"}
    table, alone = scicube.dask.fitting_factors(client, bank, signals, chunk=1), match.verify(bank, signals)
    assert_array_equal(table.fitting_factor, alone.fitting_factor)
    assert table.status.tolist() == alone.status and alone.status[1] == "ok" != alone.status[2]


def test_workers_take_the_gpus_in_turn(client):
    client.wait_for_workers(2)
    slots = [
        client.run_on_scheduler(_dask_workers._claim_slot, address, "all") for address in client.nthreads()
    ]
    assert sorted(slots) == [0, 1]
    found = [
        Result(kind=kind, number=number, is_software=False)
        for kind, number in (("cuda", 0), ("cuda", 1), ("wgpu", 0), ("cpu", 0))
    ]
    assert [_dask_workers._gpu_for(slot, found) for slot in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert _dask_workers._gpu_for(1, found[3:]) == "cpu"
