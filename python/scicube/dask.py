"""Surveys and any other job on a Dask cluster. Results are in the order of the input.

Data may be given as futures, whole or in parts, and then stays on the cluster. Paths are relative to the
caller's working directory. They are opened by the workers, so those must share a file system.
A worker keeps its plans. With `device="auto"`, the workers of a machine take its GPUs in turn.
"""

import dataclasses
import inspect
import operator
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pandas
from distributed import Client, Future

from . import _native, bls, lsp, match
from ._arrays import Path, is_path
from ._curves import Curve, listed
from ._dask_jobs import Job
from ._dask_tasks import Tasks, fetched
from ._dask_workers import Folder, warm_plan
from ._keywords import taking
from ._waveforms import given, read, split

__all__ = ["bls_search", "fitting_factors", "lsp_peaks", "run"]

_CANDIDATE = [
    "period",
    "transit_time",
    "duration",
    "depth",
    "depth_err",
    "snr",
    "sde",
    "transits",
    "odd_even_sigma",
    "flags",
]
_PEAK = [
    "frequency",
    "period",
    "power",
    "refined_frequency",
    "false_alarm_probability",
    "bootstrap_probability",
    "log10_false_alarm_probability",
    "alias_of_solution",
    "whole_cycles_per_day",
    "points",
]
_FITTED = [name + end for name in ("frequency", "period", "amplitude", "phase") for end in ("", "_error")]
_SOLUTION = [f"solution_{name}" for name in _FITTED]
_MODE = [*_FITTED, "snr", "log10_false_alarm_probability", "combination", "unresolved", "points"]


def _listed(plan: bls.Plan | lsp.Plan) -> tuple[str, list[str]]:
    """The key of the list that gives a curve's rows, and their columns."""
    if isinstance(plan, bls.Plan):
        return "candidates", _CANDIDATE
    return ("peaks", _PEAK + _SOLUTION) if plan.prewhiten is None else ("modes", _MODE)


def _file_names(curves: list[Curve]) -> list[str]:
    return [os.path.basename(own) for own in curves if is_path(own)]


def _run_curves(call: str, shared: tuple[Any, ...], curves: list[Curve], first: int) -> list[dict[str, Any]]:
    plan, folder, namesakes = shared
    key, columns = _listed(plan)
    warm = warm_plan(call, plan.device, lambda device: dataclasses.replace(plan, device=device))
    curves = list(map(folder.anchored, curves))
    # A list's files of one name have their paths as ids. A missing file stands in for those of other chunks.
    absent = [os.path.join(os.devnull, name) for name in namesakes.intersection(_file_names(curves))]
    results = warm.run(curves + absent if absent else iter(curves), first_id=first)
    rows = []
    for found in results[: len(results) - len(absent)]:
        common = {f"solution_{name}": (found.get("solution") or {}).get(name) for name in _FITTED}
        common["points"] = found.get("points")
        own = [
            {"rank": rank} | {name: member.get(name, common.get(name)) for name in columns}
            for rank, member in enumerate(found.get(key, []))
        ]
        names = {"id": folder.as_given(found.id), "status": folder.as_given(found.status)}
        rows += [names | row for row in own or [{}]]
    return rows


def _survey(tasks: Tasks, plan: bls.Plan | lsp.Plan, curves: Any) -> pandas.DataFrame:
    is_list = fetched(tasks.apply(isinstance, curves, Sequence))
    parts = tasks.parts(tasks.apply(lambda own: list(listed(own)), curves), 256)
    names = [tasks.near(_file_names, part) for part in parts.values() if is_list]
    counts = Counter(name for own in names for name in fetched(own))
    namesakes = {name for name, count in counts.items() if count > 1}
    found = tasks.map(_run_curves, tasks.share((plan, Folder(), namesakes)), parts)
    table = pandas.DataFrame(
        [row for part in found for row in part], columns=["id", "status", "rank", *_listed(plan)[1]]
    )
    return table.astype({"rank": "Int64"})


@taking(bls.Plan)
def bls_search(
    client: Client, curves: Iterable[Curve] | Path | Future, *, chunk: int | None = None, **options: Any
) -> pandas.DataFrame:
    """`bls.Plan(**options).run(curves)`, with `chunk` curves or files in each task.

    The table has a row for each candidate, and one with only `id` and `status` for a curve that has none.
    """
    return _survey(Tasks(client, chunk), bls.Plan(**options), curves)


@taking(lsp.Plan, "keep_power", "keep_amplitudes")
def lsp_peaks(
    client: Client, curves: Iterable[Curve] | Path | Future, *, chunk: int | None = None, **options: Any
) -> pandas.DataFrame:
    """The same for `lsp.Plan`, with a row for each peak, or with `prewhiten` for each mode."""
    return _survey(Tasks(client, chunk), lsp.Plan(**options, keep_power=False), curves)


def _read_sets(arguments: dict[str, Any], folder: Folder) -> tuple[tuple[dict[str, Any], ...], Any]:
    """What all the tasks share, and the signals' rows."""
    paths = {name: folder.anchored(arguments[name]) for name in ("bank", "signals", "psd", "asd")}
    sets, asked = split(arguments | paths, "bank", "signals")
    # The band is settled by all the signals, and the files are read once.
    band = _native.match_band(sets, asked)
    bank, signals = (read(name, sets[name], asked) for name in ("bank", "signals"))
    sets["bank"] = bank if isinstance(bank, dict) else sets["bank"] | given("bank", bank)
    rows = signals.pop("rows") if isinstance(signals, dict) else signals
    sets["signals"] = signals if isinstance(signals, dict) else {"generator": sets["signals"]["generator"]}
    if len(rows) == 0:
        raise ValueError("there are no signals")
    return (sets, asked | band | {"skip_columns": []}), rows


def _run_signals(call: str, shared: tuple[dict[str, Any], ...], rows: Any, _first: int) -> dict[str, Any]:
    sets, options = shared
    device = warm_plan(call, options["device"], str)
    signals = sets["signals"] | (given("signals", rows) if rows.dtype.names else {"rows": rows})
    return _native.match_verify(sets | {"signals": signals, "is_part": True}, options | {"device": device})


@taking(match.verify)
def fitting_factors(
    client: Client, bank: Any, signals: Any, *, chunk: int | None = None, **options: Any
) -> pandas.DataFrame:
    """`match.verify`, with `chunk` signals in each task: a row of `fitting_factor`, `template`, `sigma` and `status` for each."""
    arguments = inspect.signature(match.verify).bind(bank, signals, **options)
    arguments.apply_defaults()
    tasks, folder = Tasks(client, chunk), Folder()
    with folder.errors_as_given():
        both = tasks.near(_read_sets, arguments.arguments, folder)
        shared, rows = (tasks.apply(operator.getitem, both, place) for place in (0, 1))
        parts = tasks.map(_run_signals, tasks.share(shared), tasks.parts(rows, 2048))
    return pandas.DataFrame(
        {
            name: np.concatenate([part[name] for part in parts])
            for name in ("fitting_factor", "template", "sigma", "status")
        }
    )


def run(
    client: Client,
    name: str,
    case: dict[str, Any] | Future,
    *,
    inputs: Iterable[Any] | Future | None = None,
    chunk: int | None = None,
    module: ModuleType | None = None,
    device: str = "auto",
    precision: str | None = None,
) -> list[Any]:
    """`scicube.run(name, case)`, with `chunk` members of the case's `input` in each task.

    That is for an algorithm that `is_batch`, as `scicube.algorithms` tells. With `inputs`, any algorithm runs
    once on each of them, in place of the case's own `input`, and the result is the list of the outputs.
    `module` is a plugin's module, which the workers must be able to import.
    """
    tasks = Tasks(client, chunk)
    job = Job(module or _native, name, device, precision)
    return job.run_batch(tasks, case) if inputs is None else job.run_each(tasks, case, inputs)
