"""What the functions return."""

from typing import Any

import numpy as np


class Result(dict[str, Any]):
    """A dictionary whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the result has no {name}; its keys are {', '.join(self)}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def wrap(value: Any) -> Any:
    """Dictionaries become results, and lists of floats arrays."""
    if isinstance(value, dict):
        return Result({key: wrap(item) for key, item in value.items()})
    if isinstance(value, list) and value:
        return np.array(value) if isinstance(value[0], float) else [wrap(item) for item in value]
    return value


def result(found: dict[str, Any]) -> Result:
    return Result(wrap(found))


def only(results: list[Result]) -> Result:
    """The one member of a batch, whose fault is then an exception."""
    if len(results) != 1:
        raise ValueError(f"there are {len(results)} curves: give them to a Plan's run")
    if results[0].status != "ok":
        raise ValueError(results[0].status)
    return results[0]
