"""The tutorial's plugin, as its users meet it. `make test-python` puts it beside the package."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pairs
import pandas
import pytest

PROGRAM = Path(pairs.__file__).with_name("pair-counts")


def command(*words, cwd=None):
    return subprocess.run([PROGRAM, *map(str, words)], cwd=cwd, capture_output=True, text=True, check=False)


RADII = ["--least", "0.05", "--most", "0.8"]


def brute_force(points, bins):
    i, j = np.triu_indices(len(points), 1)
    distances = np.linalg.norm(points[i, :3] - points[j, :3], axis=1)
    counts, _ = np.histogram(
        distances, np.geomspace(0.05, 0.8, bins + 1), weights=points[i, 3] * points[j, 3]
    )
    return pytest.approx(list(counts), rel=1e-12)


@pytest.fixture
def clouds(tmp_path):
    points = np.random.default_rng(0).uniform(0, 1, (4, 200, 4))
    for number, (x, y, z, weight) in enumerate(points.transpose(0, 2, 1)):
        pandas.DataFrame({"Z": z, "x": x, "y": y, "weight": weight}).to_csv(tmp_path / f"{number}.csv")
    return points


def test_python_runs_it_on_an_array(clouds):
    case = {"params": {"least": 0.05, "most": 0.8, "bins": 5}, "setup": None, "input": clouds[0]}
    assert list(pairs.run("pairs", case, device="cpu")) == brute_force(clouds[0], 5)
    assert pairs.sample("pairs")["params"] == {"least": 0.01, "most": 1.0, "bins": 20}


def test_its_command_reads_tables_and_writes_a_table_and_a_plot(clouds, tmp_path):
    (tmp_path / "bad.csv").write_text("x,y\n1,2\n")
    words = "pairs 0.csv bad.csv 1.csv --bins 5 --json --out all.csv --plot all.svg"
    objects = json.loads(command(*words.split(), *RADII, cwd=tmp_path).stdout)["objects"]
    assert [own["status"] == "ok" for own in objects] == [True, False, True]
    table = pandas.read_csv(tmp_path / "all.csv")
    assert list(table[table.id == "1.csv"].pairs) == brute_force(clouds[1], 5)
    assert objects[2]["pairs"] == brute_force(clouds[1], 5)
    assert "1.csv" in (tmp_path / "all.svg").read_text()
    assert "The number of bins" in command("pairs", "--help").stdout
    assert command("pairs", "0.csv", "--least", -1, "--most", 1, cwd=tmp_path).returncode == 2


def test_its_shards_make_up_the_whole(clouds, tmp_path):
    def objects(*more):
        words = ["pairs", "0.csv", "1.csv", "2.csv", "3.csv", *RADII, "--json", *more]
        return json.loads(command(*words, cwd=tmp_path).stdout)["objects"]

    assert [own for part in range(3) for own in objects("--shard", f"{part}/3")] == objects()


def test_two_devices_share_its_files(clouds, tmp_path):
    if not any(device["kind"] == "wgpu" for device in pairs.devices()):
        pytest.skip("no Vulkan driver")
    words = ["pairs", "0.csv", "1.csv", "2.csv", "3.csv", *RADII, "--json", "--device", "cpu,wgpu"]
    objects = json.loads(command(*words, cwd=tmp_path).stdout)["objects"]
    assert [own["pairs"] for own in objects] == [brute_force(own, 20) for own in clouds]


def test_it_goes_on_after_an_interruption(clouds, tmp_path):
    os.mkfifo(tmp_path / "late.csv")
    words = ["pairs", "0.csv", "1.csv", "2.csv", "late.csv", *RADII, "--out", "all.csv"]
    # It waits at the pipe, with its first files finished.
    with subprocess.Popen([PROGRAM, *words], cwd=tmp_path) as running, (tmp_path / "late.csv").open("w"):
        running.send_signal(signal.SIGINT)
        running.wait()
    (tmp_path / "3.csv").replace(tmp_path / "late.csv")
    assert "going on from all.csv.partial, after 2" in command(*words, "--resume", cwd=tmp_path).stderr
    counts = pandas.read_csv(tmp_path / "all.csv").pairs.to_numpy().reshape(4, 20)
    assert counts.tolist() == [brute_force(own, 20) for own in clouds]


@pytest.mark.parametrize(
    "words", ["list", "demo", "check --device cpu --precision f32", "bench --size small"]
)
def test_the_generic_commands_serve_it(words):
    done = command(*words.split())
    assert done.returncode == 0 and ("pairs" in done.stdout or words == "demo"), done.stderr
