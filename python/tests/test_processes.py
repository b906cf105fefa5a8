"""Threads, signals and forks."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import scicube
from scicube import lsp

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
