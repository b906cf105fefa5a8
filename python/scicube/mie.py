"""Light scattered by spheres. An index is n + ik with k ≥ 0, and angles are in degrees."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, existing, is_path, numbers, spread, tuples
from ._keywords import documented, keywords
from ._result import Result
from ._tables import source

__all__ = ["cluster", "read_spheres", "sphere"]

_SOLVER_KEYS = ("wavelength", "iterations", "residual", "converged", "order", "incidences")


def _stack(values: list[Any], shape: tuple[int, ...]) -> Any:
    """Each number of many results as one array, whose first axes have this shape."""
    if isinstance(values[0], dict):
        return Result({key: _stack([value.get(key) for value in values], shape) for key in values[0]})
    if all(value is None for value in values):
        return None
    array = np.array([np.full(np.shape(values[0]), np.nan) if value is None else value for value in values])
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
    polarization='"tm" (along x for light along z), "te", "unpolarized" (the default), or a Jones vector',
    points="An array (..., 3), at which the result has `near_field` and `near_field_h`",
    directions="An array (..., 2) of θ and φ, in which it has `far_field`",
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
    check_order: bool = False,
    direction: tuple[float, float] | None = None,
    polarization: str | tuple[complex, complex] | None = None,
    orientation: str | None = None,
    incidences: int | str | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    preconditioner: str | None = None,
    memory: int | None = None,
    angles: int | None = None,
    points: ArrayLike | None = None,
    field: str = "total",
    directions: ArrayLike | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Scatters a plane wave from spheres, at one wavelength in vacuum or at many.

    `index` is a number, a number for each wavelength, or the path of a material's file.

    The result has the keys of the command's `results`, such as `c_ext`, `c_sca`, `c_abs`, `g` and `pattern`.
    An array's axes are the wavelength, if several were given, then tm and te for the fields of
    unpolarised light. A solve that does not converge warns, and gives NaN.
    """
    options = keywords(
        locals(), "centres", "radii", "wavelength", "index", "material", "host", "points", "directions"
    )
    if incidences is not None:
        options["incidences"] = "random" if incidences == "exact" else {"sampled": incidences}
    if not isinstance(polarization, str | None):
        options["polarization"] = {"jones": numbers("polarization", polarization, 1, complex)}
    if field != "total" and points is None:
        raise ValueError("field is for the near field: give points")
    wavelengths, middles = numbers("wavelength", wavelength, 1), tuples("centres", centres, 3).reshape(-1, 3)
    places = {
        "points": np.empty((0, 3)) if points is None else tuples("points", points, 3),
        "directions": np.empty((0, 2)) if directions is None else tuples("directions", directions, 2),
    }
    media = [_medium("index", own, wavelengths, unit) for own in ([index] if material is None else index)]
    if not (media and len(wavelengths)):
        raise ValueError("give at least one wavelength and one index")
    asked = dict(
        {name: own.reshape(-1, own.shape[-1]) for name, own in places.items()},
        centres=middles,
        radii=spread("radii", numbers("radii", radii), len(middles), "spheres"),
        material=spread("material", np.asarray(0 if material is None else material), len(middles), "spheres"),
        wavelength=wavelengths,
        host=_medium("host", host, wavelengths, unit),
        index=np.column_stack(media),
    )
    responses = _native.mie_cluster(asked, options)
    waves = (2,) if polarization is None or str(polarization) == "unpolarized" else ()
    for response in responses:
        for name, where in (
            ("near_field", "points"),
            ("near_field_h", "points"),
            ("far_field", "directions"),
        ):
            values, shape = response.pop(name), waves + places[where].shape
            if places[where].size:
                response[name] = values.reshape(shape) if values.size else np.zeros(shape, complex)
        if not response["converged"]:
            warnings.warn(
                f"the solve at the wavelength {response['wavelength']} did not converge",
                RuntimeWarning,
                stacklevel=2,
            )
            response.update(_void({key: value for key, value in response.items() if key not in _SOLVER_KEYS}))
    return Result(_stack(responses, np.shape(wavelength)))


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
