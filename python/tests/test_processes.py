"""Threads, signals, forks and clusters."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import scicube.dask
from scicube import Result, bls, lsp, match

PREAMBLE = """
import multiprocessing, signal, sys, threading, time
import numpy as np
from scicube import bls, lsp, match, mie, ot
rng = np.random.default_rng(0)
t, y = np.sort(rng.uniform(0, 1000, 50_000)), rng.normal(1, 0.01, 50_000)
"""


def script(tmp_path, text):
    (tmp_path / "script.py").write_text(PREAMBLE + textwrap.dedent(text))
    return [sys.executable, tmp_path / "script.py"]


def test_a_fork_works_or_says_why_not(tmp_path):
    text = """
        plan = lsp.Plan(grid=(0.1, 0.001, 100))
        def power(_):
            return plan.run([(t[:99], y[:99])])[0].peaks[0].power
        def in_child(method):
            with multiprocessing.get_context(method).Pool(1) as pool:
                return pool.map(power, [0])[0]
        if __name__ == "__main__":
            assert in_child("fork") == power(0) == in_child("spawn")
            try:
                in_child("fork")
            except RuntimeError as error:
                print(error)
    """
    assert (
        b"spawn"
        in subprocess.run(script(tmp_path, text), capture_output=True, timeout=120, check=True).stdout
    )


@pytest.mark.parametrize(
    "endless",
    [
        "bls.spectrum(t, y, durations=0.1, periods=np.linspace(1, 9, 200_000), method='direct')",
        "lsp.periodogram(t, y, grid=(0.1, 1e-4, 10**6), bootstrap=100_000)",
        "lsp.periodogram(t[:40_000], y[:40_000], nterms=6, grid=(1e-7, 1e-8, 20_000))",
        "match.place((1, 50), convergence_threshold=1e6)",
        "ot.select(ot.Map(rng.normal(size=(100_000, 50)), np.eye(50)), 40)",
        "ot.score(ot.Map(rng.normal(size=(9, 6000)), np.eye(6000) + 0.5), [0])",
        "mie.cluster([[0, 0, 0]], 1e7, np.arange(400, 900), 1.5, angles=20_001)",
        "mie.cluster(np.mgrid[:12, :12, :12].reshape(3, -1).T * 201, 100, np.arange(400, 900), 2.5, lmax=3)",
    ],
)
def test_other_threads_run_and_ctrl_c_is_answered(tmp_path, endless):
    text = f"""
        # A shell's background jobs inherit an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(3, lambda: print("running", flush=True)).start()
        try:
            {endless}
        except KeyboardInterrupt:
            print("stopped", flush=True)
            print(lsp.periodogram(t[:99], y[:99]).status)
            # Work that had only been left behind would still take a core.
            while True:
                before = time.process_time()
                time.sleep(0.5)
                if time.process_time() - before < 0.25:
                    break
    """
    with subprocess.Popen(script(tmp_path, text), stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "stopped\nok\n"
            assert child.returncode == 0
        finally:
            child.kill()


def test_threads_share_a_plan(star):
    plan, curves = lsp.Plan(grid=(0.1, 0.001, 2000)), [star(seed, 2.5, 600) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda curve: plan.run([curve])[0].peaks[0].power, curves))
    assert found == [one.peaks[0].power for one in plan.run(curves)]


def test_nothing_else_is_needed_to_import(tmp_path):
    text = """
        sys.modules.update(astropy=None, pycbc=None, distributed=None, pandas=None)
        import scicube.astropy, scicube.pycbc
        print(len(scicube.astropy.LombScargle(t[:99], y[:99]).power([1, 2])))
    """
    assert subprocess.run(script(tmp_path, text), capture_output=True, check=True).stdout == b"2\n"


@pytest.fixture(scope="module")
def client():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_port=0, dashboard_address=None
    )
    with cluster, Client(cluster) as own:
        yield own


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
    assert all(count <= 1 for count in client.run(lambda: len(scicube.dask._warm)).values())


def test_generated_signals_keep_their_parameters_and_statuses(client):
    bank = {"mass1": [20, 24], "mass2": [10, 9]}
    signals = {"mass1": [21, 20, 20], "mass2": 10, "spin1x": [0.5, 0.1, 1.5], "approximant": "IMRPhenomXP"}
    table, alone = scicube.dask.fitting_factors(client, bank, signals, chunk=1), match.verify(bank, signals)
    assert_array_equal(table.fitting_factor, alone.fitting_factor)
    assert table.status.tolist() == alone.status and alone.status[1] == "ok" != alone.status[2]


def test_workers_take_the_gpus_in_turn(client):
    client.wait_for_workers(2)
    slots = [
        client.run_on_scheduler(scicube.dask._claim_slot, address, "all") for address in client.nthreads()
    ]
    assert sorted(slots) == [0, 1]
    found = [
        Result(kind=kind, number=number, is_software=False)
        for kind, number in (("cuda", 0), ("cuda", 1), ("wgpu", 0), ("cpu", 0))
    ]
    assert [scicube.dask._gpu_for(slot, found) for slot in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert scicube.dask._gpu_for(1, found[3:]) == "cpu"


@pytest.mark.skipif(sys.platform != "linux", reason="it edits an ELF note")
def test_cached_kernels_belong_to_the_library_and_not_to_the_interpreter(tmp_path):
    shutil.copytree(os.path.dirname(scicube.__file__), tmp_path / "scicube")
    cache = tmp_path / "kernels"
    text = 'print(lsp.periodogram(t[:99], y[:99], grid=(0.1, 0.001, 100), device="cpu").power.tolist())'

    def run():
        environment = os.environ | {"SCICUBE_CACHE_DIR": str(cache)}
        printed = subprocess.run(script(tmp_path, text), env=environment, capture_output=True, check=True)
        return printed.stdout, {path: path.stat().st_mtime_ns for path in cache.iterdir()}

    answer, entries = run()
    assert entries and run() == (answer, entries)
    with open(next((tmp_path / "scicube").glob("_native*.so")), "r+b") as library:
        start = library.read(4096)
        build_id = start.index(b"\x03\0\0\0GNU\0") + 8
        library.seek(build_id)
        library.write(bytes([start[build_id] ^ 1]))
    again, more = run()
    assert again == answer and len(more) == 2 * len(entries)
