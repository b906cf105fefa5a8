"""Sensors chosen from real surveys, and tried on later readings, beside scikit-learn's nearest neighbours."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_selection import mutual_info_classif
from sklearn.neighbors import KNeighborsRegressor

from .harness import Bench, output_of, whole_process

# The name, the budgets, and how far off the promise may be. Another person and phone tested the second.
SURVEYS = [("library", (4, 8, 16), 2), ("uji_building0", (10, 20, 40), 3)]
OBJECTIVES = ("distance_error", "union_error", "o_t")
LEAST_CONFIDENT_ACCURACY = 0.7
MOST_SECONDS = 10


def load(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The levels, and x, y and z."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, 3:], table[:, :3]


def neighbours_error(survey: Path, readings: Path, sensors: np.ndarray) -> float:
    (levels, places), (later, truths) = load(survey), load(readings)
    found = KNeighborsRegressor(n_neighbors=5).fit(levels[:, sensors], places).predict(later[:, sensors])
    return float(np.linalg.norm(found - truths, axis=1).mean())


def tried(bench: Bench, survey: Path, readings: Path, flags: list[object]) -> tuple[Any, Any]:
    """What `select` says, and the validation of its sensors."""
    chosen = json.loads(output_of(bench.command(["ot", "select", "--survey", survey, *flags])))
    subset = ",".join(map(str, chosen["selected"]))
    later = ["ot", "locate", "--survey", survey, "--readings", readings, "--subset", subset]
    return chosen, json.loads(output_of(bench.command(later)))["validation"]


def missed(is_met: bool) -> str:
    return "" if is_met else " (missed)"


def real_surveys(bench: Bench, folder: Path) -> None:
    print(
        "| survey | sensors | promised | real | of the mean position | kNN: by variance | by information "
        "| on our sensors | right | mean probability | over 0.9: rows, right | chosen by union_error | by o_t |"
    )
    print("|---" * 13 + "|")
    for name, budgets, factor in SURVEYS:
        survey, readings = (folder / f"{name}_{part}.csv.gz" for part in ("train", "test"))
        levels, places = load(survey)
        locations = np.unique(places, axis=0, return_inverse=True)[1].ravel()
        ranks = [levels.var(axis=0), mutual_info_classif(levels, locations, random_state=0)]
        for budget in budgets:
            (chosen, real), *others = (
                tried(bench, survey, readings, ["--budget", budget, "--objective", own]) for own in OBJECTIVES
            )
            sets = [*(np.argsort(-rank)[:budget] for rank in ranks), np.array(chosen["selected"])]
            peers = [neighbours_error(survey, readings, sensors) for sensors in sets]
            promised, error = chosen["error_distance"], real["error_distance"]
            confident = real["confident_accuracy"]
            cells = [
                f"{promised:.2f}{missed(1 / factor < promised / error < factor)}",
                f"{error:.2f}{missed(error < min(peers))}",
                *(f"{own:.2f}" for own in [real["error_distance_of_mean"], *peers]),
                *(f"{real[key]:.2f}" for key in ("accuracy", "mean_probability")),
                "0"
                if confident is None
                else f"{real['confident_rows']}, {confident:.2f}{missed(confident >= LEAST_CONFIDENT_ACCURACY)}",
                *(f"{own['error_distance']:.2f}" for _, own in others),
            ]
            print(f"| {name} | {budget} | " + " | ".join(cells) + " |", flush=True)


def write_campus(path: Path) -> None:
    """465 sensors, and 20 samples at each of 900 locations on three floors. About 4% of the levels are heard."""
    generator = np.random.default_rng(0)
    places = np.array(
        [(x, y, z) for x in range(0, 180, 6) for y in range(0, 60, 6) for z in (0, 4, 8)], float
    )
    sites = generator.uniform((-20, -20, 0), (200, 80, 11), (465, 3))
    apart = np.linalg.norm((places[:, None] - sites) * (1, 1, 3), axis=2)
    means = -42 - 40 * np.log10(np.maximum(apart, 1)) + generator.normal(0, 4, apart.shape)
    levels = (np.repeat(means, 20, axis=0) + generator.normal(0, 3, (18_000, 465))).round()
    table = np.hstack([np.repeat(places, 20, axis=0), np.where(levels < -92, 100, levels)])
    header = ",".join(["x", "y", "z", *(f"ap{sensor}" for sensor in range(465))])
    np.savetxt(path, table, "%d", ",", header=header, comments="")


def compare(bench: Bench) -> None:
    print(
        f"\nSurveys: mean errors in metres on later readings, beside scikit-learn {version('scikit-learn')}\n"
    )
    if data := os.environ.get("SCICUBE_DATA"):
        real_surveys(bench, Path(data) / "data/ot/fingerprints")
    else:
        print("The real surveys are skipped: SCICUBE_DATA is not set.")
    campus = bench.workloads / "ot-campus.csv"
    write_campus(campus)
    seconds, megabytes = whole_process(bench.command(["ot", "select", "--survey", campus, "--budget", 40]))
    print(
        f"\n40 of 465 sensors at 900 locations, whole process: {seconds:.1f} s{missed(seconds < MOST_SECONDS)}, "
        f"{megabytes:.0f} MB"
    )
