"""Choose the sensors that best localise a transmitter, and localise it. Sensors count from 0."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Path, existing, indices, is_path, numbers, optional
from ._keywords import documented, keywords
from ._result import Result
from ._tables import is_table, source

__all__ = ["Map", "locate", "next_sensor", "score", "select", "validate"]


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


def _numbered(labels: Any) -> tuple[list[int], list[Any]]:
    """Each label's number, in order of first appearance; and the distinct ones."""
    seen: dict[str, tuple[int, Any]] = {}
    found = [seen.setdefault(repr(own), (len(seen), own))[0] for own in np.asarray(labels).tolist()]
    return found, [own[1] for own in seen.values()]


def _are_coordinates(places: Any) -> bool:
    array = np.asarray(places)
    return array.ndim == 2 and array.shape[1] in (2, 3) and array.dtype.kind in "iuf"


def _samples(readings: Any, labels: ArrayLike | None, options: dict[str, Any]) -> dict[str, Any]:
    if labels is None:
        if isinstance(readings, list | tuple) and all(map(is_path, readings)):
            survey = _native.read_logs([existing(path) for path in readings], options)
        else:
            survey = _native.read_survey(source(readings), options)
        for note in survey["notes"]:
            logging.getLogger("scicube").info("%s", note)
        return survey | {"positions": _positions("locations", survey["positions"])}
    if options["location_columns"] or options["skip_columns"]:
        raise ValueError("location_columns and skip_columns are for a file or a table without labels")
    (levels, names), (locations, distinct) = _levels("readings", readings), _numbered(labels)
    return {
        "readings": levels,
        "locations": locations,
        "positions": _positions("labels", distinct) if _are_coordinates(labels) else None,
        "in_degrees": False,
        "labels": distinct,
        "sensor_names": names,
        "columns": {},
    }


def _sensors(name: str, given: Iterable[int | str], arrays: dict[str, Any]) -> list[int]:
    """The numbers of sensors that are given by number or by name."""
    if isinstance(given, str) or hasattr(given, "columns"):
        raise TypeError(f"{name} takes a list of sensors, not a {type(given).__name__}")

    def number(sensor: int | str) -> int:
        if not isinstance(sensor, str):
            return sensor
        names: list[str] = arrays["sensor_names"]
        return names.index(sensor) if sensor in names else _native.ot_find_sensors(arrays, [sensor])[0]

    return indices(name, map(number, given))


def _values(arrays: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    return {name: None if np.isnan(value) else value for name, value in _native.ot_score(arrays, options)}


@documented(
    "ot score",
    floor="Lower means and readings are raised to it",
    prior="Each location's weight; equal by default",
    locations="Each location's coordinates, which errors of distance need",
    sensors="Each sensor's coordinates",
    costs="Each sensor's cost",
    devices="Each sensor's device, by any name; a device's channels are chosen together",
    in_degrees="Whether x and y are longitude and latitude; distances are then in metres",
    labels="Each location's name",
    survey="Its samples, which give accuracies and posteriors while the means and the covariance stay as "
    "they are; `from_survey` sets it",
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
    devices: Sequence[Any] | None = None
    in_degrees: bool = False
    labels: Sequence[Any] = field(default=(), repr=False)
    rule: str = "ml"
    sensor_names: Sequence[str] = ()
    not_heard: dict[str, Any] | None = None
    survey: dict[str, Any] | None = field(default=None, repr=False)

    @classmethod
    def read(cls, folder: Path, *, floor: float | None = None) -> Self:
        """From a folder with the files `cov`, `sensors` and `hypothesis`."""
        arrays = _native.read_radio_map(existing(folder))
        own: dict[str, Any] = {name: np.array(rows) for name, rows in arrays.items() if rows is not None}
        return cls(**own, floor=floor)

    @classmethod
    @documented(
        "ot score",
        positions="The coordinates of each label, or of each log's name",
        in_degrees="Whether coordinates that are given as numbers are longitude and latitude",
    )
    def from_survey(
        cls,
        readings: Any,
        labels: ArrayLike | None = None,
        *,
        positions: Mapping[Any, ArrayLike] | None = None,
        in_degrees: bool = False,
        floor: float | None = None,
        missing: float | None = None,
        noise: str = "fitted",
        shrinkage: float | None = None,
        least_variance: float = 0.0,
        location_columns: Sequence[str] = (),
        skip_columns: Sequence[str] = (),
        floor_height: float = 3.0,
        device: str = "auto",
        precision: str | None = None,
    ) -> Self:
        """From a row of readings for each sample, and each sample's label or row of coordinates.

        Or from a table or a file alone, or a log for each place: a folder, or a list of files.
        NaN was not heard. Locations are numbered in order of first appearance.
        """
        options = keywords(locals(), "cls", "readings", "labels", "positions")
        survey = _samples(readings, labels, options)
        if positions is not None:
            named = {str(label): place for label, place in positions.items()}
            if lacking := [label for label in survey["labels"] if str(label) not in named]:
                raise ValueError(f"positions has none for {lacking[0]!r}")
            places = np.array([named[str(label)] for label in survey["labels"]])
            survey |= {"positions": _positions("positions", places), "in_degrees": False}
        survey["in_degrees"] |= in_degrees
        fitted, not_heard = _native.ot_fit_survey(survey, options)
        model = {name: np.copy(fitted[name]) for name in ("means", "covariance", "floor")}
        return cls(
            fitted["means"],
            fitted["covariance"],
            floor=fitted["floor"],
            locations=optional("locations", fitted["locations"]),
            in_degrees=survey["in_degrees"],
            # A long walk's cells have no names.
            labels=survey["labels"] if len(survey["labels"]) == len(fitted["means"]) else (),
            sensor_names=survey["sensor_names"],
            not_heard=not_heard,
            survey={"samples": fitted["survey"], "model": model, "columns": survey["columns"]},
        )

    def _arrays(self) -> dict[str, Any]:
        means, names = _levels("means", self.means)
        covariance, others = _levels("covariance", self.covariance)
        if names != others and set(names) & set(others):
            raise ValueError("the columns of covariance are not those of means, in the same order")
        survey = self.survey or {"samples": None, "model": {}, "columns": {}}
        is_as_fitted = all(np.array_equal(getattr(self, name), own) for name, own in survey["model"].items())
        return vars(self) | {
            "means": means,
            "covariance": covariance,
            "prior": optional("prior", self.prior, 1),
            "costs": optional("costs", self.costs, 1),
            "locations": _positions("locations", self.locations),
            "sensors": _positions("sensors", self.sensors),
            "sensor_names": list(self.sensor_names) or names,
            "devices": None if self.devices is None else _numbered(self.devices)[0],
            "labels": [str(label) for label in self.labels],
            "survey": survey["samples"] if is_as_fitted else None,
            "columns": survey["columns"],
        }

    def _truths(self, places: ArrayLike) -> list[dict[str, Any]]:
        if _are_coordinates(places):
            rows = numbers("places", places, 2).tolist()
            return [{"position": [*row, np.nan][:3]} for row in rows]
        names = list(self.labels) or range(len(np.asarray(self.means)))
        known = {str(name): number for number, name in enumerate(names)}
        return [{"location": known.get(str(place))} for place in np.asarray(places).tolist()]

    def _locate(
        self, readings: Any, options: dict[str, Any], places: ArrayLike | None = None
    ) -> dict[str, Any]:
        arrays = self._arrays()
        subset = options["subset"] = _sensors("subset", options["subset"], arrays)
        if is_path(readings) or is_table(readings):
            arrays |= _native.read_readings(source(readings), arrays, subset)
        else:
            silence = np.full((1, len(arrays["covariance"])), np.nan)
            rows = silence if readings is None else numbers("readings", readings, 2)
            arrays |= {"readings": rows, "is_listed": [], "truths": []}
        if places is not None:
            arrays["truths"] = self._truths(places)
        return _native.ot_locate(arrays, options)


@documented("ot select")
def select(
    radio_map: Map,
    budget: float,
    *,
    objective: str = "auto",
    method: str = "best",
    use_costs: bool = False,
    require: Iterable[int | str] = (),
    exclude: Iterable[int | str] = (),
    target: float | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """Chooses sensors: `budget` of them or, with `use_costs`, that total cost.

    The result has `selected`, the objective's value under its name, the `cost`, and why it did `stop`.
    For a survey it also has what `score` gives, with the optimism of this selection taken out.
    """
    _map = radio_map._arrays()
    require, exclude = _sensors("require", require, _map), _sensors("exclude", exclude, _map)
    goal = keywords(locals(), "radio_map")
    found = _native.ot_select(_map, goal)
    values = {found["objective"]: found["score"]["value"]}
    if _map["survey"] is not None:
        values |= _values(_map, goal | {"subset": found["sensors"], "goal": goal, "rule": radio_map.rule})
    return Result(selected=found["sensors"], **values, cost=found["cost"], stop=found["stop"])


@documented("ot score")
def score(
    radio_map: Map,
    subset: Iterable[int | str] | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `union_error`, `distance_error` and `o_t` of these sensors, or of all.

    `accuracy` and `error_distance` are simulated or, for a survey, found from held-out samples. Each has
    its `_standard_error` beside it. Distances are None for a map without coordinates.
    """
    _map = radio_map._arrays()
    subset = None if subset is None else _sensors("subset", subset, _map)
    return Result(_values(_map, keywords(locals(), "radio_map") | {"rule": radio_map.rule, "goal": None}))


@documented("ot locate")
def locate(
    radio_map: Map,
    readings: Any,
    *,
    subset: Iterable[int | str] = (),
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


@documented("ot locate")
def validate(
    radio_map: Map,
    readings: Any,
    places: ArrayLike | None = None,
    *,
    subset: Iterable[int | str] = (),
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `accuracy` and `error_distance` that `locate` achieves on readings whose true places are known.

    `places` has each row's label or coordinates; a table or a file may hold them itself. For a survey,
    the result also has the `offset` that was fitted to the readings.
    """
    found = radio_map._locate(readings, keywords(locals(), "radio_map", "readings", "places"), places)
    if found["validation"] is None:
        raise ValueError("the readings have no labels or coordinates of this map: give places")
    return Result(found["validation"] | (found["calibration"] or {}))


@documented("ot next")
def next_sensor(
    radio_map: Map,
    readings: Any = None,
    *,
    subset: Iterable[int | str] = (),
    exclude: Iterable[int | str] = (),
    device: str = "auto",
    precision: str | None = None,
) -> Result:
    """The `sensor` whose reading would tell most, its `bits`, and each sensor's `information_bits`.

    `readings` is one row, with NaN for the sensors that have not reported. If no other would tell
    anything, `sensor` is None.
    """
    options = keywords(locals(), "radio_map", "readings", "exclude")
    waking = {"exclude": _sensors("exclude", exclude, radio_map._arrays())}
    found = radio_map._locate(readings, options | {"waking": waking})["next"]
    if len(found) != 1:
        raise ValueError(f"readings has {len(found)} rows: give one")
    return Result(found[0], information_bits=np.array(found[0]["information_bits"], float))
