"""Cluster solves and field maps beside miepy."""

from functools import partial
from importlib.metadata import version

import miepy
import numpy as np

from .harness import Bench, timed, whole_process

TARGET = 20
ORDERS = {"powder": 3, "soot": 4, "map": 4}
NANOMETRE = 1e-9
# Both solvers stop at a residual of 1e-5.
TOLERANCE, FIELD_TOLERANCE = 1e-4, 1e-3
MOST_MEGABYTES = 1000
FLAGS: list[object] = ["--no-report", "--tolerance", 1e-5, "--polarization", "tm"]


def peer(
    spheres: np.ndarray, materials: np.ndarray, order: int, points: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The extinction at each wavelength, and E at the points for the last."""
    extinctions = []
    for wavelength, n, k in materials.T:
        cluster = miepy.sphere_cluster(
            position=spheres[:3].T * NANOMETRE,
            radius=spheres[3] * NANOMETRE,
            material=miepy.constant_material(index=complex(n, k)),
            source=miepy.sources.plane_wave([1, 0]),
            wavelength=wavelength * NANOMETRE,
            lmax=order,
        )
        # Its total for the cluster is far slower than this sum.
        each = (cluster.cross_sections_of_particle(i).extinction for i in range(spheres.shape[1]))
        extinctions.append(sum(each) / NANOMETRE**2)
    return np.array(extinctions), None if points is None else cluster.E_field(*(points * NANOMETRE)).T


def workload(bench: Bench, name: str) -> None:
    spheres, materials = (bench.columns(f"mie-{name}-{part}.csv") for part in ("spheres", "materials"))
    points = bench.columns("mie-map-points.csv") if name == "map" else None
    theirs, (extinctions, field) = timed(partial(peer, spheres, materials, ORDERS[name], points))
    out = bench.workloads / "mie-field.npy"
    arguments = [
        "mie",
        "cluster",
        bench.workloads / f"mie-{name}-spheres.csv",
        "--lmax",
        ORDERS[name],
        *FLAGS,
    ]
    arguments += ["--materials", bench.workloads / f"mie-{name}-materials.csv"]
    if points is not None:
        arguments += ["--points", bench.workloads / "mie-map-points.csv", "--near-field", out]
    for precision, target in (("f64", TARGET), ("f32", None)):
        ours, printed = bench.warm([*arguments, "--precision", precision])
        error = np.abs([result["c_ext"] for result in printed["results"]] / extinctions - 1).max()
        verdict, agrees = f"extinction within {error:.0e}", error < TOLERANCE
        if points is not None and field is not None:
            # miepy's field is unreliable near the spheres' centres.
            apart = np.linalg.norm(points[:, :, None] - spheres[:3, None], axis=0) / spheres[3]
            error = np.abs(np.load(out)[0] - field)[apart.min(axis=1) > 0.5].max()
            verdict, agrees = f"{verdict}, E within {error:.0e}", agrees and error < FIELD_TOLERANCE
        bench.row(name, (precision, ours), ("miepy", theirs), target, (verdict, agrees))


def memory(bench: Bench) -> None:
    arguments = ["mie", "cluster", bench.workloads / "mie-large-spheres.csv", "--lmax", 3, *FLAGS]
    arguments += ["--wavelength", 550, "--index", "1.5,0.001", "--preconditioner", "none"]
    seconds, megabytes = whole_process(bench.command(arguments), repeat=1)
    verdict = " (over the target)" if megabytes > MOST_MEGABYTES else ""
    print(f"\nA powder of 5000 spheres, f64, whole process: {seconds:.0f} s, {megabytes:.0f} MB{verdict}")


def compare(bench: Bench) -> None:
    bench.heading(f"Mie fields: miepy {version('miepy')}")
    for name in ORDERS:
        workload(bench, name)
    memory(bench)
