"""Clusters of spheres beside MSTM 4.0, which is built from its source under $SCICUBE_DATA. It has one core."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from math import log
from pathlib import Path
from typing import Any

import numpy as np

from .harness import HERE, Bench, output_of, whole_process

INPUTS = HERE.parent.parent / "tests/data/untidy/mie"
SOURCES = ("mstm-intrinsics.f90", "mpidefs-serial.f90", "mstm-v4.0.f90")
#: Of the extinction. MSTM prints five digits.
TOLERANCE = 1.2e-4
MOST_EXPONENT, MOST_MEGABYTES = 1.3, 4000
Keywords = dict[str, object]

NO_PATTERN: Keywords = {
    "calculate_scattering_matrix": "f",
    "single_origin_expansion": "f",
    "calculate_up_down_scattering": "f",
}


@dataclass
class Job:
    name: str
    text: str
    #: What makes MSTM quickest, of all that was tried and is within the tolerance. Both programs get it.
    quickest: Keywords
    whole_target: float | None = None
    warm_target: float | None = None


def lines(keywords: Keywords) -> str:
    return "".join(f"{keyword}\n{value}\n" for keyword, value in keywords.items())


def powder(bench: Bench, spheres: int) -> np.ndarray:
    """x, y, z and r of so many spheres, which fill 15% of a ball."""
    large = bench.columns("mie-large-spheres.csv")
    return large[:, np.argsort(np.linalg.norm(large[:3].T - large[:3].mean(axis=1), axis=1))[:spheres]]


def powder_input(bench: Bench, spheres: int, epsilon: str) -> str:
    path = bench.workloads / f"powder{spheres}.pos"
    np.savetxt(path, powder(bench, spheres).T / 100, fmt="%.6f")
    keywords: Keywords = {"number_spheres": spheres, "sphere_data_input_file": path.name, "mie_epsilon": -3}
    keywords |= {
        "ref_index_scale_factor": "(1.6,0.01)",
        "fft_translation_option": "t",
        "solution_epsilon": epsilon,
    }
    return lines(keywords | NO_PATTERN)


def jobs(bench: Bench, data: Path) -> list[Job]:
    def given(name: str) -> str:
        return (INPUTS / f"{name}.inp").read_text().replace("end_of_options\n", "")

    def stored(epsilon: str, **more: object) -> Keywords:
        return NO_PATTERN | {"store_translation_matrix": "t", "solution_epsilon": epsilon} | more

    (bench.workloads / "soot.pos").write_text((data / "clusters/frac_agg.pos").read_text())
    soot: Keywords = {
        "number_spheres": 30,
        "sphere_data_input_file": "soot.pos",
        "length_scale_factor": 0.171,
    }
    soot |= {"ref_index_scale_factor": "(1.75,0.6)", "mie_epsilon": -3, "random_orientation": "t"}
    soot |= {"store_translation_matrix": "t", "solution_epsilon": "1.d-10"}
    return [
        Job("powder of 300", powder_input(bench, 300, "1.d-10"), stored("1.d-5"), 15),
        Job("powder of 2000", powder_input(bench, 2000, "1.d-6"), stored("1.d-6", node_order=7), 10),
        Job(
            "soot, random orientation",
            lines(soot),
            {"solution_method": "direct", "solution_epsilon": "1.d-6"},
            15,
        ),
        Job("dusty sphere", given("dusty"), stored("1.d-4"), 1, 5),
        Job("soot in a droplet", given("soot_coated9"), stored("1.d-2"), None, 3),
        Job("slab in a beam", given("slab_small"), stored("1.d-6"), None, 3),
    ]


def build(bench: Bench, data: Path) -> Path:
    program = bench.workloads / "mstm"
    if not program.exists():
        flags = ["-O3", "-march=native", "-fallow-argument-mismatch", "-w", "-o", "mstm"]
        subprocess.run(
            ["gfortran", *flags, *(data / "mstm-source" / name for name in SOURCES)],
            cwd=bench.workloads,
            check=True,
        )
    return program.resolve()


def efficiencies(result: dict[str, Any]) -> np.ndarray:
    """Of extinction and absorption, as MSTM has them in vacuum."""
    beam = result.get("beam", {}).get("paraxial")
    return np.array([beam["extinction"], beam["absorbed"]] if beam else [result["q_ext"], result["q_abs"]])


def race(bench: Bench, mstm: Path, job: Job, keywords: Keywords, exact: np.ndarray | None) -> np.ndarray:
    """One row. It returns the efficiencies of a tight solve, which are `exact` if those are known."""
    path = bench.workloads / "mie.inp"
    path.write_text(job.text + lines(keywords | {"output_file": "mie.dat"}) + "end_of_options\n")
    command = ["env", "-C", bench.workloads, mstm, path.name]
    theirs, _ = whole_process(command, repeat=1)
    if theirs < 10:
        theirs, _ = whole_process(command, repeat=5)
    found = re.findall(r"total extinction.*\n(.*)", (bench.workloads / "mie.dat").read_text())
    arguments: list[object] = ["mie", "run", path]
    if "calculate_scattering_matrix" in keywords:
        arguments.append("--no-report")
    ours, printed = bench.warm(arguments, repeat=3 if theirs > 10 else 15)
    if exact is None:
        tight = bench.command([*arguments, "--method", "direct", "--tolerance", 1e-6])
        exact = efficiencies(json.loads(output_of(tight))["results"][0])
    answers = (efficiencies(printed["results"][0]), np.array(found[-1].split()[:2], float))
    own, peers = (np.abs(answer - exact).max() / exact[0] for answer in answers)

    def ratio(seconds: float, target: float | None) -> str:
        goal = (
            "" if target is None else f", target {target}×" + (" missed" if theirs / seconds < target else "")
        )
        return f"{1e3 * seconds:.0f} ({theirs / seconds:.1f}×{goal})"

    assert ours.whole
    times = [ratio(ours.warm, job.warm_target), ratio(ours.whole, job.whole_target), f"{ours.megabytes:.0f}"]
    settings = "quickest" if keywords else "usual"
    print(
        "| "
        + " | ".join([job.name, settings, f"{1e3 * theirs:.0f}", f"{peers:.0e}", *times, f"{own:.0e}"])
        + " |",
        flush=True,
    )
    if own > TOLERANCE or (keywords and peers > TOLERANCE):
        bench.disagreements.append(f"{job.name}, {settings}")
    return exact


def growth(bench: Bench) -> None:
    """The time of an iteration is the difference of two solves' times over that of their iterations."""
    seconds = []
    for spheres in (2000, 20_000):
        path = bench.workloads / "mie.inp"
        path.write_text(powder_input(bench, spheres, "1.d-6"))
        command = [str(word) for word in bench.command(["mie", "run", path, "--no-report", "--repeat", 1])]
        runs = [
            subprocess.run(command + more, capture_output=True, check=False)
            for more in ([], [], ["--max-iterations", "2"])
        ]
        whole, short = (json.loads(run.stdout) for run in runs[1:])
        iterations, time = whole["results"][0]["iterations"], whole["timing"]["first_seconds"]
        seconds.append((time - short["timing"]["first_seconds"]) / (iterations - 2))
        megabytes = whole_process(list(command), repeat=1)[1]
        verdict = " (over the target)" if megabytes > MOST_MEGABYTES else ""
        print(
            f"- {spheres} spheres: {time:.1f} s, {iterations} iterations of {seconds[-1]:.3f} s, {megabytes:.0f} MB{verdict}"
        )
    exponent = log(seconds[1] / seconds[0]) / log(10)
    print(
        f"- an iteration's exponent: {exponent:.2f}"
        + (" (over the target)" if exponent > MOST_EXPONENT else "")
    )


def compare(bench: Bench) -> None:
    if "SCICUBE_DATA" in os.environ:
        data = Path(os.environ["SCICUBE_DATA"]) / "data/mie"
        mstm = build(bench, data)
        print("\nMie fields: MSTM 4.0, on one core\n")
        print(
            "| job | settings | MSTM, ms | its error | warm ms | whole process, ms | MB | error |\n"
            + "|---" * 8
            + "|"
        )
        for job in jobs(bench, data):
            race(bench, mstm, job, job.quickest, race(bench, mstm, job, {}, None))
    else:
        print(
            "\nMie fields: MSTM is skipped, since SCICUBE_DATA does not name a folder with data/mie/mstm-source"
        )
    print("\nPowders at order 3, to a residual of 1e-3\n")
    growth(bench)
