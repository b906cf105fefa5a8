"""Light scattered by spheres. An index is n + ik with k ≥ 0, and angles are in degrees."""

import inspect
import logging
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, existing, is_path, numbers, spread, tuples
from ._keywords import documented, keywords, taking
from ._result import Result
from ._tables import source

__all__ = ["cluster", "read_spheres", "run", "sphere"]


def _stack(values: list[Any], shape: tuple[int, ...]) -> Any:
    """Each number of many results as one array, whose first axes have this shape."""
    first = next((value for value in values if value is not None), None)
    if first is None:
        return None
    if isinstance(first, dict):
        keys = {key: None for value in values for key in value or ()}
        return Result({key: _stack([(value or {}).get(key) for value in values], shape) for key in keys})
    array = np.array([np.full(np.shape(first), np.nan) if value is None else value for value in values])
    return array.reshape(shape + array.shape[1:])[()]


def sphere(size_parameter: ArrayLike, index: ArrayLike) -> Result:
    """`q_ext`, `q_sca`, `q_abs`, `q_back` and `g` of one sphere, whose index is relative to the host.

    The arguments broadcast. The sums are short, so they are made on the host in f64.
    """
    sizes, indices = np.broadcast_arrays(
        numbers("size_parameter", size_parameter), numbers("index", index, kind=complex)
    )
    if sizes.size == 0:
        raise ValueError("there are no spheres")
    found = [_native.mie_sphere(x, m.real, m.imag) for x, m in zip(sizes.flat, indices.flat, strict=True)]
    return Result(_stack(found, sizes.shape))


def _medium(name: str, given: Any, wavelengths: Array, unit: str) -> Array:
    if is_path(given):
        return _native.read_index(existing(given), wavelengths.tolist(), unit)
    return spread(name, numbers(name, given, kind=complex), len(wavelengths), "wavelengths")


@documented(
    "mie cluster",
    material="Each sphere's place in `index`, which is then a list of materials",
    host="The lossless medium round the spheres, given as `index` is",
    unit="Of the lengths, where a material's file is read: nm, um, mm, cm, m or angstrom",
    polarization='"tm" (along x for light along z), "te", "left", "right", "unpolarized" (the default), '
    "or a Jones vector",
    points="An array (..., 3), at which the result has `near_field` and `near_field_h`",
    directions="An array (..., 2) of θ and φ, in which it has `far_field`",
    coefficients="Whether the result has the scattered `coefficients`, by sphere, type (magnetic, electric) "
    "and l(l + 1) + m − 1",
    tmatrix="Whether the result has the cluster's `tmatrix`, in that order of types and waves, and its "
    "`tmatrix_origin`; or a path to write it to as well, in the tmat.h5 layout",
)
def cluster(
    centres: ArrayLike,
    radii: ArrayLike,
    wavelength: ArrayLike,
    index: Any,
    *,
    material: ArrayLike | None = None,
    host: Any = 1.0,
    unit: str = "nm",
    lmax: int | None = None,
    order_tolerance: float | None = None,
    check_order: bool = False,
    direction: tuple[float, float] | None = None,
    polarization: str | tuple[complex, complex] | None = None,
    beam_waist: float | None = None,
    focus: tuple[float, float, float] | None = None,
    forces: bool = False,
    orientation: str | None = None,
    incidences: int | str | None = None,
    tolerance: float | None = None,
    method: str | None = None,
    max_iterations: int | None = None,
    preconditioner: str | None = None,
    memory: int | None = None,
    angles: int | None = None,
    points: ArrayLike | None = None,
    field: str = "total",
    directions: ArrayLike | None = None,
    coefficients: bool = False,
    tmatrix: bool | Path = False,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Scatters light from spheres, which may lie inside each other, at one wavelength in vacuum or at many.

    `index` is a number, a number for each wavelength, or the path of a material's file.

    The result has the keys of the command's `results`, such as `c_ext`, `c_sca`, `c_abs`, `g` and `pattern`.
    An array's axes are the wavelength, if several were given, then tm and te for the fields of
    unpolarised light. A solve that does not converge warns, and gives NaN.
    """
    options = keywords(locals(), "centres", "radii", "wavelength", "index", "material", "host")
    wavelengths, middles = numbers("wavelength", wavelength, 1), tuples("centres", centres, 3).reshape(-1, 3)
    media = [_medium("index", own, wavelengths, unit) for own in ([index] if material is None else index)]
    if not (media and len(wavelengths)):
        raise ValueError("give at least one wavelength and one index")
    problem = {
        "centres": middles,
        "radii": spread("radii", numbers("radii", radii), len(middles), "spheres"),
        "material": spread(
            "material", np.asarray(0 if material is None else material), len(middles), "spheres"
        ),
        "wavelength": wavelengths,
        "host": _medium("host", host, wavelengths, unit),
        "index": np.column_stack(media),
        "params": None,
    }
    return _solve(problem, options, np.shape(wavelength))


@taking(cluster, "material", "host", "unit")
def run(
    config: Path,
    *,
    spheres: Path | None = None,
    wavelength: ArrayLike | None = None,
    index: Any = None,
    host: complex | Path | None = None,
    **options: Any,
) -> list[Result]:
    """Does a YASF config or an MSTM 4 input, and gives a result like that of `cluster` for each run.

    The keywords override the file. `spheres` is a file in place of the one that it names. `index` and `host`
    are each a number or a material's file, and `index` may be a list of those. The others are those of
    `cluster`. A result has an axis of wavelengths if it has several, and `varied`: the values of MSTM's loops.
    """

    def medium(name: str, given: Any) -> Any:
        if is_path(given):
            return existing(given)
        number = numbers(name, given, kind=complex).item()
        return number.real, number.imag

    bound = inspect.signature(cluster).bind_partial(**options)
    bound.apply_defaults()
    materials = [] if index is None else index if isinstance(index, list | tuple) else [index]
    overrides = {
        "spheres": None if spheres is None else os.fspath(existing(spheres)),
        "wavelength": None if wavelength is None else numbers("wavelength", wavelength, 1).tolist(),
        "index": [medium("index", own) for own in materials],
        "host": None if host is None else medium("host", host),
    }
    jobs, results = _native.read_mie_jobs(existing(config), overrides), []
    if len(jobs) > 1 and is_path(options.get("tmatrix")):
        raise ValueError(f"a T-matrix's file is for one run, and there are {len(jobs)}")
    for note in dict.fromkeys(note for job in jobs for note in job["notes"]):
        logging.getLogger("scicube").info("%s: %s", config, note)
    for job in jobs:
        bodies, optics = job["problem"]["spheres"], job["problem"]["optics"]
        problem = {
            "centres": np.array([own["centre"] for own in bodies]),
            "radii": np.array([own["radius"] for own in bodies]),
            "material": np.array([own["material"] for own in bodies]),
            "wavelength": np.array([own["wavelength"] for own in optics]),
            "host": np.array([own["host"] for own in optics], complex),
            "index": np.array([own["indices"] for own in optics]) @ np.array([1, 1j]),
            "params": job["problem"]["params"],
        }
        shape = (len(optics),) if len(optics) > 1 else ()
        found = _solve(problem, bound.arguments | {"unit": job["unit"] or "nm"}, shape)
        results.append(Result(found | {"varied": dict(job["problem"]["varied"])}))
    return results


def _solve(problem: dict[str, Any], given: dict[str, Any], shape: tuple[int, ...]) -> Result:
    """`given` has the keywords of `cluster`, and `shape` is that of the wavelengths."""
    options = keywords(given, "points", "directions")
    points, directions, polarization, tmatrix = (
        given[key] for key in ("points", "directions", "polarization", "tmatrix")
    )
    if given["incidences"] is not None:
        options["incidences"] = (
            "random" if given["incidences"] == "exact" else {"sampled": given["incidences"]}
        )
    if not isinstance(polarization, str | None):
        options["polarization"] = {"jones": numbers("polarization", polarization, 1, complex)}
    if given["field"] != "total" and points is None:
        raise ValueError("field is for the near field: give points")
    options |= {"tmatrix": bool(tmatrix), "tmatrix_file": os.fspath(tmatrix) if is_path(tmatrix) else None}
    places = {
        "points": np.empty((0, 3)) if points is None else tuples("points", points, 3),
        "directions": np.empty((0, 2)) if directions is None else tuples("directions", directions, 2),
    }
    responses = _native.mie_cluster(
        problem | {name: own.reshape(-1, own.shape[-1]) for name, own in places.items()}, options
    )
    if polarization is None:
        polarization = (problem["params"] or {}).get("polarization", "unpolarized")
    waves = (2,) if str(polarization) == "unpolarized" else ()
    sphere_modes = max(_modes(own["order"]) for own in responses)
    matrix_modes = max(_modes(own["tmatrix_order"] or 0) for own in responses)
    for response in responses:
        each, whole = (*waves, len(problem["radii"]), 2), _modes(response["tmatrix_order"] or 0)
        near, far = (waves + places[name].shape for name in ("points", "directions"))
        # Wavelengths differ in their orders, so coefficients are padded with zeros.
        for name, is_wanted, own, padded in (
            ("near_field", places["points"].size, near, near),
            ("near_field_h", places["points"].size, near, near),
            ("far_field", places["directions"].size, far, far),
            (
                "coefficients",
                given["coefficients"],
                (*each, _modes(response["order"])),
                (*each, sphere_modes),
            ),
            ("tmatrix", tmatrix, (2, whole) * 2, (2, matrix_modes) * 2),
        ):
            values = response.pop(name)
            if is_wanted:
                response[name] = np.zeros(padded, complex)
                response[name][tuple(map(slice, own))] = values.reshape(own) if values.size else 0
        if tmatrix:
            response["tmatrix"] = response["tmatrix"].reshape(2 * matrix_modes, 2 * matrix_modes)
        else:
            del response["tmatrix_origin"]
        fault, kept = response.pop("fault"), response.pop("kept")
        if fault:
            message = f"the solve at the wavelength {response['wavelength']} did not converge: {fault}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
            response.update(_void({key: value for key, value in response.items() if key not in kept}))
    return Result(_stack(responses, shape))


def _modes(order: int) -> int:
    return order * (order + 2)


def _void(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _void(item) for key, item in value.items()}
    return None if value is None else np.asarray(value) * np.nan


@documented("mie cluster", columns='The columns in order, as in "r,x,y,z,n,k"')
def read_spheres(path: Path | Any, *, columns: str | None = None, unit: str = "nm") -> Result:
    """The `centres`, `radii` and `material` of each sphere in a file or a table, and any `index` that it lists."""
    return Result(
        {name: np.array(own) for name, own in _native.read_spheres(source(path), columns, unit).items()}
    )
