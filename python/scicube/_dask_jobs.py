"""Any registered algorithm on a Dask cluster, with the output and the errors of a single run."""

import importlib
import operator
import re
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from ._dask_tasks import Tasks, fetched
from ._dask_workers import warm_plan

_MOST_IN_A_TASK = 256
#: The key of the members, for the batches whose input has other lists too.
_MEMBERS = {"mie-fields": "optics"}


def _with_input(case: Any, given: Any) -> dict[str, Any]:
    if not isinstance(case, Mapping):
        raise TypeError(f"the case must be a dictionary such as `sample` gives, not a {type(case).__name__}")
    return {**case, "input": given}


def _input(case: Mapping[str, Any]) -> Any:
    if "input" not in case:
        raise ValueError("the case has no `input`")
    return case["input"]


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not (isinstance(given, str | Mapping) or hasattr(given, "columns"))


def _inputs(given: Any) -> list[Any]:
    if not _is_list(given):
        raise TypeError(f"inputs must be a list, not a {type(given).__name__}")
    return list(given)


def _hollowed(tasks: Tasks, given: Any, lists: list[Any], only: str | None = None) -> Any:
    """With `...` for its lists, which go to `lists`. A batch may be wrapped, as in {"binaries": [...]}."""
    if fetched(tasks.apply(isinstance, given, Mapping)):
        keys = fetched(tasks.apply(list, given))
        entries = {key: tasks.apply(operator.getitem, given, key) for key in keys}
        return entries | {key: _hollowed(tasks, entries[key], lists) for key in keys if only in (None, key)}
    if not fetched(tasks.apply(_is_list, given)):
        return given
    lists.append(tasks.apply(list, given))
    return ...


def _filled(hollow: Any, given: Any) -> Any:
    if isinstance(hollow, dict):
        return {key: _filled(value, given) for key, value in hollow.items()}
    return given if hollow is ... else hollow


def _renumbered(error: ValueError, first: int) -> ValueError:
    """An error about a member of a chunk, with that member's row in the whole input."""
    has_row = getattr(error, "row", None) is not None
    place = r"(\brow )(\d+)" if has_row else r"(\binput(?:[./][^\W\d]\w*)*[\[/])(\d+)"
    error.args = (re.sub(place, lambda at: f"{at[1]}{int(at[2]) + first}", str(error), count=1),)
    if has_row:
        vars(error)["row"] += first
    return error


class Job:
    """An algorithm of a module, and where it is to run."""

    def __init__(self, module: ModuleType, name: str, device: str, precision: str | None) -> None:
        if not hasattr(module, "algorithms"):
            raise TypeError(f"module must be scicube or a plugin's module, not {module!r}")
        entries = {entry["name"]: entry for entry in module.algorithms()}
        if name not in entries:
            raise ValueError(f"there is no algorithm {name!r}: choose from {', '.join(entries)}")
        self.module, self.name, self.device, self.precision = module.__name__, name, device, precision
        self.is_batch = entries[name]["is_batch"]

    def _run(self, call: str, case: dict[str, Any], given: Any) -> Any:
        module = importlib.import_module(self.module)
        device = warm_plan(call, self.device, str, module)
        return module.run(self.name, _filled(case, given), device=device, precision=self.precision)

    def _run_inputs(self, call: str, case: dict[str, Any], inputs: list[Any], first: int) -> list[Any]:
        outputs = []
        for place, given in enumerate(inputs, first):
            try:
                outputs.append(self._run(call, case, given))
            except (TypeError, ValueError) as error:
                error.args = (f"inputs[{place}]: {error}",)
                raise
        return outputs

    def _run_members(self, call: str, case: dict[str, Any], part: list[Any], first: int, *lead: Any) -> Any:
        """The output for `lead` and the part, or an error that has a row, since that may not be the whole's."""
        try:
            return self._run(call, case, [*lead, *part])
        except ValueError as error:
            if getattr(error, "row", None) is None:
                raise _renumbered(error, first - len(lead)) from None
            return error

    def run_each(self, tasks: Tasks, case: Any, inputs: Any) -> list[Any]:
        shared = tasks.share(tasks.apply(_with_input, case, ...))
        parts = tasks.parts(tasks.apply(_inputs, inputs), _MOST_IN_A_TASK)
        return [output for part in tasks.map(self._run_inputs, shared, parts) for output in part]

    def run_batch(self, tasks: Tasks, case: Any) -> list[Any]:
        if not self.is_batch:
            raise ValueError(
                f"{self.name} does not run in batches, so its input cannot be divided: "
                "give inputs=[...] to run it once on each of several inputs"
            )
        rest = tasks.apply(_with_input, case, None)
        lists: list[Any] = []
        hollow = _hollowed(tasks, tasks.apply(_input, case), lists, _MEMBERS.get(self.name))
        if len(lists) != 1:
            raise TypeError(
                "the case's input must be a list of members, or a dictionary that holds one such list; "
                "inputs=[...] takes inputs of any form"
            )
        members = lists[0]
        shared = tasks.share(tasks.apply(_with_input, rest, hollow))
        parts = tasks.parts(members, _MOST_IN_A_TASK)
        found = dict(zip(parts, tasks.map(self._run_members, shared, parts), strict=True))
        refused = {first: found.pop(first) for first in parts if isinstance(found[first], ValueError)}
        if refused:
            # A chunk of only bad members fails as a whole, so it runs again behind a good one, if there is any.
            rows = ((row, own) for first, part in found.items() for row, own in enumerate(part, first))
            good = next((row for row, own in rows if not (isinstance(own, dict) and "Err" in own)), 0)
            lead = tasks.apply(operator.getitem, members, good)
            again = tasks.map(self._run_members, shared, {first: parts[first] for first in refused}, lead)
            errors = []
            for (first, error), output in zip(refused.items(), again, strict=True):
                if not isinstance(output, ValueError):
                    found[first] = output[1:]
                elif vars(output)["row"] == error.row + 1:
                    # Its row has moved with the members, so one of those is refused in any company.
                    raise _renumbered(error, first)
                else:
                    errors.append(output)
            if errors:
                raise errors[0]
        return [own for first in parts for own in found[first]]
