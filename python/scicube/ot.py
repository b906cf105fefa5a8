"""Choose the sensors that best localise a transmitter, and localise it. Sensors count from 0."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import index
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, existing, is_path, numbers, optional
from ._result import Result, result
from ._tables import is_table, source

__all__ = ["Map", "locate", "next_sensor", "score", "select"]


def _positions(name: str, given: ArrayLike | None) -> Array | None:
    if given is None:
        return None
    array = numbers(name, given)
    if array.ndim != 2 or array.shape[1] > 3:
        raise ValueError(f"{name} must have a row of at most three coordinates for each")
    return np.pad(array, ((0, 0), (0, 3 - array.shape[1])))


@dataclass
class Map:
    """Gaussian readings, whose mean depends on the transmitter's location."""

    #: A row for each location, with a level for each sensor.
    means: ArrayLike
    #: A row and a column for each sensor.
    covariance: ArrayLike
    _: KW_ONLY
    #: Lower means and readings are raised to it.
    floor: float | None = None
    #: Each location's weight; equal by default.
    prior: ArrayLike | None = None
    #: Each location's coordinates, which errors of distance need.
    locations: ArrayLike | None = None
    #: Each sensor's coordinates.
    sensors: ArrayLike | None = None
    costs: ArrayLike | None = None
    #: "ml" compares locations by likelihood, and "map" counts their priors too.
    rule: str = "ml"
    #: With these, the columns of a table of readings are matched by name.
    sensor_names: Sequence[str] = ()
    #: How its survey wrote that a sensor heard nothing; `from_survey` sets it.
    not_heard: dict[str, Any] | None = None

    @classmethod
    def read(cls, folder: Path, *, floor: float | None = None) -> Self:
        """From a folder with the files `cov`, `sensors` and `hypothesis`."""
        arrays: dict[str, Any] = {
            name: np.array(rows) for name, rows in _native.read_radio_map(existing(folder)).items()
        }
        return cls(**arrays, floor=floor)

    @classmethod
    def from_survey(
        cls,
        readings: Any,
        labels: ArrayLike | None = None,
        *,
        floor: float | None = None,
        missing: float | None = None,
        shrinkage: float = 0.0,
        least_variance: float = 0.0,
        location_columns: Sequence[str] = (),
        skip_columns: Sequence[str] = (),
    ) -> Self:
        """From a row of readings for each sample and each sample's location; or from a file or a table alone.

        NaN was not heard, and so was `missing`, which is found from the levels unless it is given.
        Locations are numbered in order of first appearance. `shrinkage` and `least_variance` mend
        a singular covariance. The columns are chosen as by the command.
        """
        if labels is None:
            choice = {"location_columns": list(location_columns), "skip_columns": list(skip_columns)}
            survey = _native.read_survey(source(readings), choice)
            for note in survey["notes"]:
                logging.getLogger("scicube").info("%s", note)
        else:
            seen: dict[str, int] = {}
            locations = [seen.setdefault(repr(label), len(seen)) for label in np.asarray(labels).tolist()]
            survey = {"readings": numbers("readings", readings, 2), "locations": locations}
        fitted, not_heard = _native.ot_fit_survey(
            dict(survey, floor=floor, missing=missing, shrinkage=shrinkage, least_variance=least_variance)
        )
        return cls(
            np.array(fitted["means"]),
            np.array(fitted["covariance"]),
            floor=fitted["floor"],
            locations=optional("locations", survey.get("positions")),
            sensor_names=survey.get("sensor_names", ()),
            not_heard=not_heard,
        )

    def _readings(self, given: Any) -> dict[str, Any]:
        """The `readings`, and whether each sensor `is_asked`."""
        sensors = len(numbers("covariance", self.covariance, 2))
        if is_path(given) or (self.sensor_names and is_table(given)):
            rows, is_listed = _native.read_readings(source(given), sensors, list(self.sensor_names))
            return {"readings": rows, "is_asked": is_listed}
        return {"readings": numbers("readings", given, 2), "is_asked": [True] * sensors}

    def _with(self, **options: Any) -> dict[str, Any]:
        return dict(
            vars(self),
            **options,
            means=numbers("means", self.means, 2),
            covariance=numbers("covariance", self.covariance, 2),
            prior=optional("prior", self.prior, 1),
            costs=optional("costs", self.costs, 1),
            locations=_positions("locations", self.locations),
            sensors=_positions("sensors", self.sensors),
        )


def select(
    radio_map: Map,
    budget: float,
    *,
    objective: str = "union_error",
    method: str = "best",
    use_costs: bool = False,
    require: Iterable[int] = (),
    exclude: Iterable[int] = (),
    target: float | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Chooses sensors: `budget` of them or, with `use_costs`, that total cost.

    `objective` is "union_error", "distance_error" or "o_t"; `method` is "best", "greedy" or "exhaustive".
    The result has `selected`, the objective's value under its name, the `cost`, and why it did `stop`.
    """
    asked = radio_map._with(
        budget=budget,
        objective=objective,
        method=method,
        use_costs=use_costs,
        target=target,
        require=list(map(index, require)),
        exclude=list(map(index, exclude)),
        device=device,
        precision=precision,
    )
    found = _native.ot_select(asked)
    return Result(
        {
            "selected": found["sensors"],
            objective: found["score"]["value"],
            "cost": found["cost"],
            "stop": found["stop"],
        }
    )


def score(
    radio_map: Map,
    subset: Iterable[int],
    *,
    trials: int = 10_000,
    seed: int = 0,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `union_error`, `distance_error` and `o_t` of these sensors.

    `accuracy` and `error_distance` are simulated, and each has its `_standard_error` beside it.
    """
    found = result(
        _native.ot_score(
            radio_map._with(
                subset=list(map(index, subset)), trials=trials, seed=seed, device=device, precision=precision
            )
        )
    )
    simulated = found.pop("simulated")
    for name, estimate in (("accuracy", simulated.hit_rate), ("error_distance", simulated.error_distance)):
        found[name], found[f"{name}_standard_error"] = estimate.values() if estimate else (None, None)
    return found


def locate(
    radio_map: Map, readings: Any, *, top: int = 5, device: str = "auto", precision: str | None = None
) -> list[Result]:
    """For each row of readings, in an array, a table or a file, the likeliest `location`.

    NaN is a sensor that did not report; or, if the map's survey has NaN, one that heard nothing.
    Each result also has its `probability`, the `top` pairs of a location and a probability, the
    posterior `mean` position, and a `misfit` that should be about the number of readings.
    """
    fixes = _native.ot_locate(
        radio_map._with(**radio_map._readings(readings), top=top, device=device, precision=precision)
    )
    return [
        Result(
            location=fix["best"][0][0],
            probability=fix["best"][0][1],
            top=fix["best"],
            mean=fix["mean"],
            misfit=fix["misfit"],
        )
        for fix in fixes
    ]


def next_sensor(
    radio_map: Map, readings: ArrayLike | None = None, *, device: str = "auto", precision: str | None = None
) -> Result:
    """The `sensor` whose reading would tell most, and each one's `information_bits`.

    `readings` has NaN for the sensors that have not reported. If all have, `sensor` is None.
    """
    asked = radio_map._with(device=device, precision=precision)
    sensors = len(asked["covariance"])
    row = np.full(sensors, np.nan) if readings is None else numbers("readings", readings, 1)
    asked |= {"readings": row[np.newaxis], "is_asked": [False] * sensors}
    bits = np.array(_native.ot_information(asked), float)
    return Result(sensor=None if np.isnan(bits).all() else int(np.nanargmax(bits)), information_bits=bits)
