"""Choose the sensors that best localise a transmitter, and localise it. Sensors count from 0."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, existing, indices, is_path, numbers, optional
from ._keywords import documented, keywords
from ._result import Result
from ._tables import is_table, source

__all__ = ["Map", "locate", "next_sensor", "score", "select"]


def _positions(name: str, given: ArrayLike | None) -> Array | None:
    if given is None:
        return None
    array = numbers(name, given)
    if array.ndim != 2 or array.shape[1] > 3:
        raise ValueError(f"{name} must have a row of at most three coordinates for each")
    return np.pad(array, ((0, 0), (0, 3 - array.shape[1])))


def _levels(name: str, given: Any) -> tuple[Array, list[str]]:
    """A column for each sensor; and their names, if it is a data frame that has any."""
    if not hasattr(given, "columns"):
        return numbers(name, given, 2), []
    names = [column for column in given.columns if isinstance(column, str)]
    return numbers(name, np.asarray(given), 2), names


@documented(
    "ot score",
    floor="Lower means and readings are raised to it",
    prior="Each location's weight; equal by default",
    locations="Each location's coordinates, which errors of distance need",
    sensors="Each sensor's coordinates",
    costs="Each sensor's cost",
    sensor_names="With these, the columns of a table of readings are matched by name",
    not_heard="How its survey wrote that a sensor heard nothing; `from_survey` sets it",
)
@dataclass
class Map:
    """Gaussian readings, whose mean depends on the transmitter's location.

    `means` has a row for each location and a column for each sensor, and `covariance` a row and a column
    for each sensor. The columns of a data frame name the sensors.
    """

    means: ArrayLike
    covariance: ArrayLike
    _: KW_ONLY
    floor: float | None = None
    prior: ArrayLike | None = None
    locations: ArrayLike | None = None
    sensors: ArrayLike | None = None
    costs: ArrayLike | None = None
    rule: str = "ml"
    sensor_names: Sequence[str] = ()
    not_heard: dict[str, Any] | None = None

    @classmethod
    def read(cls, folder: Path, *, floor: float | None = None) -> Self:
        """From a folder with the files `cov`, `sensors` and `hypothesis`."""
        arrays = _native.read_radio_map(existing(folder))
        own: dict[str, Any] = {name: np.array(rows) for name, rows in arrays.items() if rows is not None}
        return cls(**own, floor=floor)

    @classmethod
    @documented("ot score")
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

        NaN was not heard. Locations are numbered in order of first appearance.
        """
        options = keywords(locals(), "cls", "readings", "labels")
        if labels is None:
            survey = _native.read_survey(source(readings), location_columns, skip_columns)
            for note in survey["notes"]:
                logging.getLogger("scicube").info("%s", note)
        elif location_columns or skip_columns:
            raise ValueError("location_columns and skip_columns are for a file or a table without labels")
        else:
            seen: dict[str, int] = {}
            locations = [seen.setdefault(repr(label), len(seen)) for label in np.asarray(labels).tolist()]
            levels, names = _levels("readings", readings)
            survey = {"readings": levels, "locations": locations, "sensor_names": names}
        fitted, not_heard = _native.ot_fit_survey(survey, options)
        return cls(
            fitted["means"],
            fitted["covariance"],
            floor=fitted["floor"],
            locations=optional("locations", survey.get("positions")),
            sensor_names=survey["sensor_names"],
            not_heard=not_heard,
        )

    def _arrays(self) -> dict[str, Any]:
        means, names = _levels("means", self.means)
        covariance, others = _levels("covariance", self.covariance)
        if names != others and set(names) & set(others):
            raise ValueError("the columns of covariance are not those of means, in the same order")
        return vars(self) | {
            "means": means,
            "covariance": covariance,
            "prior": optional("prior", self.prior, 1),
            "costs": optional("costs", self.costs, 1),
            "locations": _positions("locations", self.locations),
            "sensors": _positions("sensors", self.sensors),
            "sensor_names": list(self.sensor_names) or names,
        }

    def _locate(self, readings: Any, options: dict[str, Any]) -> dict[str, Any]:
        arrays = self._arrays()
        sensors = len(arrays["covariance"])
        subset = options["subset"] = indices("subset", options["subset"])
        is_listed: list[bool] = []
        if is_path(readings) or is_table(readings):
            rows, is_listed = _native.read_readings(source(readings), sensors, arrays["sensor_names"], subset)
        else:
            rows = np.full((1, sensors), np.nan) if readings is None else numbers("readings", readings, 2)
        return _native.ot_locate(arrays | {"readings": rows, "is_listed": is_listed}, options)


@documented("ot select", exclude="Sensors that are never chosen")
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

    The result has `selected`, the objective's value under its name, the `cost`, and why it did `stop`.
    """
    require, exclude = indices("require", require), indices("exclude", exclude)
    found = _native.ot_select(radio_map._arrays(), keywords(locals(), "radio_map"))
    value = {objective: found["score"]["value"]}
    return Result(selected=found["sensors"], **value, cost=found["cost"], stop=found["stop"])


@documented("ot score")
def score(
    radio_map: Map,
    subset: Iterable[int] | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `union_error`, `distance_error` and `o_t` of these sensors, or of all.

    `accuracy` and `error_distance` are simulated, and each has its `_standard_error` beside it.
    Distances are None for a map without coordinates.
    """
    subset = None if subset is None else indices("subset", subset)
    options = keywords(locals(), "radio_map") | {"rule": radio_map.rule}
    values = _native.ot_score(radio_map._arrays(), options)
    return Result({name: None if np.isnan(value) else value for name, value in values})


@documented("ot locate")
def locate(
    radio_map: Map,
    readings: Any,
    *,
    subset: Iterable[int] = (),
    top: int = 5,
    device: str = "auto",
    precision: str | None = None,
) -> list[Result]:
    """For each row of readings, in an array, a table or a file, the likeliest `location`.

    NaN is a sensor that did not report; or, if the map's survey has NaN, one that heard nothing.
    Each result also has its `probability`, the `top` pairs of a location and a probability, the
    posterior `mean` position, and a `misfit` that should be about the number of readings.
    """
    fixes = radio_map._locate(readings, keywords(locals(), "radio_map", "readings"))["fixes"]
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


@documented("ot next")
def next_sensor(
    radio_map: Map,
    readings: Any = None,
    *,
    subset: Iterable[int] = (),
    exclude: Iterable[int] = (),
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `sensor` whose reading would tell most, its `bits`, and each sensor's `information_bits`.

    `readings` is one row, with NaN for the sensors that have not reported. If no other would tell
    anything, `sensor` is None.
    """
    options = keywords(locals(), "radio_map", "readings", "exclude")
    found = radio_map._locate(readings, options | {"waking": {"exclude": indices("exclude", exclude)}})[
        "next"
    ]
    if len(found) != 1:
        raise ValueError(f"readings has {len(found)} rows: give one")
    return Result(found[0], information_bits=np.array(found[0]["information_bits"], float))
