"""Surveys on a Dask cluster. Each function returns one pandas table, in the order of its input.

A worker keeps its plans. With `device="auto"`, the workers of a machine take its GPUs in turn.
Paths are opened by the workers, so they must share a file system.
"""

import contextlib
import dataclasses
import inspect
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas
from distributed import Client, get_client, get_worker

from . import _native, bls, devices, limit_threads, lsp, match
from ._arrays import Path
from ._curves import Curve, listed
from ._keywords import taking
from ._result import Result
from ._waveforms import given, read, split

__all__ = ["bls_search", "fitting_factors", "lsp_peaks"]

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
_TASKS_PER_WORKER = 8

_lock = threading.Lock()
#: This process's plan, under the name of the call that it serves.
_warm: dict[str, Any] = {}


def _claim_slot(address: str, gpus: Any, dask_scheduler: Any) -> int:
    """On the scheduler: the lowest number that no other live worker with the same GPUs has."""
    own = dask_scheduler.workers[address]
    if "scicube" not in own.extra:
        taken = [
            worker.extra.get("scicube")
            for worker in dask_scheduler.workers.values()
            if worker.host == own.host
        ]
        own.extra["scicube"] = next((gpus, slot) for slot in count() if (gpus, slot) not in taken)
    return int(own.extra["scicube"][1])


def _gpu_for(slot: int, found: Sequence[Result]) -> str:
    gpus = [device for device in found if device.kind != "cpu" and not device.is_software]
    # wgpu lists CUDA's cards again.
    gpus = [gpu for gpu in gpus if gpu.kind == gpus[0].kind]
    return f"{gpus[0].kind}:{gpus[slot % len(gpus)].number}" if gpus else "cpu"


def _own_device() -> str:
    slot = get_client().run_on_scheduler(
        _claim_slot, get_worker().address, os.environ.get("CUDA_VISIBLE_DEVICES", "all")
    )
    return _gpu_for(slot, devices())


def _warm_plan(call: str, device: str, make: Callable[[str], Any]) -> Any:
    with _lock:
        if call not in _warm:
            # It is refused once this process has computed, and the earlier limit then stands.
            with contextlib.suppress(ValueError):
                limit_threads(get_worker().state.nthreads)
            _warm.clear()
            _warm[call] = make(_own_device() if device == "auto" else device)
        return _warm[call]


def _listed(plan: bls.Plan | lsp.Plan) -> tuple[str, list[str]]:
    """The key of the list that gives a curve's rows, and their columns."""
    if isinstance(plan, bls.Plan):
        return "candidates", _CANDIDATE
    return ("peaks", _PEAK + _SOLUTION) if plan.prewhiten is None else ("modes", _MODE)


def _run_curves(
    call: str, plan: bls.Plan | lsp.Plan, curves: list[Curve], first: int
) -> list[dict[str, Any]]:
    key, columns = _listed(plan)
    warm = _warm_plan(call, plan.device, lambda device: dataclasses.replace(plan, device=device))
    rows = []
    for found in warm.run(curves, first_id=first):
        common = {f"solution_{name}": (found.get("solution") or {}).get(name) for name in _FITTED}
        common["points"] = found.get("points")
        own = [
            {"rank": rank} | {name: member.get(name, common.get(name)) for name in columns}
            for rank, member in enumerate(found.get(key, []))
        ]
        rows += [{"id": found.id, "status": found.status} | row for row in own or [{}]]
    return rows


def _run_signals(call: str, shared: tuple[dict[str, Any], ...], rows: Any, _first: int) -> dict[str, Any]:
    sets, options = shared
    device = _warm_plan(call, options["device"], str)
    signals = sets["signals"] | (given("signals", rows) if rows.dtype.names else {"rows": rows})
    return _native.match_verify(sets | {"signals": signals, "is_part": True}, options | {"device": device})


class _Opaque:
    """Keeps Dask from looking for tasks and keys inside an argument."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _task(work: Callable[..., Any], call: str, shared: _Opaque, part: _Opaque, first: int) -> Any:
    return work(call, shared.value, part.value, first)


def _map(
    client: Client, work: Callable[..., Any], shared: Any, items: Any, chunk: int | None, most: int
) -> list[Any]:
    if chunk is None:
        chunk = min(most, len(items) // (_TASKS_PER_WORKER * max(len(client.nthreads()), 1)) + 1)
    if chunk < 1:
        raise ValueError("chunk must be at least 1")
    call = f"scicube-{uuid.uuid4().hex}"
    # A task, unlike scattered data, can be run again if its worker dies.
    common = client.submit(lambda value: value, _Opaque(shared), key=call)
    futures = [
        client.submit(
            _task, work, call, common, _Opaque(items[first : first + chunk]), first, key=(call, first)
        )
        for first in range(0, len(items), chunk)
    ]
    return list(client.gather(futures))


def _survey(
    client: Client,
    plan: bls.Plan | lsp.Plan,
    curves: Iterable[Curve] | Path,
    chunk: int | None,
) -> pandas.DataFrame:
    parts = _map(client, _run_curves, plan, list(listed(curves)), chunk, 256)
    table = pandas.DataFrame(
        [row for part in parts for row in part], columns=["id", "status", "rank", *_listed(plan)[1]]
    )
    return table.astype({"rank": "Int64"})


@taking(bls.Plan)
def bls_search(
    client: Client, curves: Iterable[Curve] | Path, *, chunk: int | None = None, **options: Any
) -> pandas.DataFrame:
    """`bls.Plan(**options).run(curves)`, with `chunk` curves or files in each task.

    The table has a row for each candidate, and one with only `id` and `status` for a curve that has none.
    """
    return _survey(client, bls.Plan(**options), curves, chunk)


@taking(lsp.Plan, "keep_power", "keep_amplitudes")
def lsp_peaks(
    client: Client, curves: Iterable[Curve] | Path, *, chunk: int | None = None, **options: Any
) -> pandas.DataFrame:
    """The same for `lsp.Plan`, with a row for each peak, or with `prewhiten` for each mode."""
    return _survey(client, lsp.Plan(**options, keep_power=False), curves, chunk)


@taking(match.verify)
def fitting_factors(
    client: Client, bank: Any, signals: Any, *, chunk: int | None = None, **options: Any
) -> pandas.DataFrame:
    """`match.verify`, with `chunk` signals in each task: a row of `fitting_factor`, `template`, `sigma` and `status` for each."""
    arguments = inspect.signature(match.verify).bind(bank, signals, **options)
    arguments.apply_defaults()
    sets, asked = split(arguments.arguments, "bank", "signals")
    # The band is settled by all the signals, and the files are read once.
    band = _native.match_band(sets, asked)
    bank, signals = (read(name, sets[name], asked) for name in ("bank", "signals"))
    sets["bank"] = bank if isinstance(bank, dict) else sets["bank"] | given("bank", bank)
    rows = signals.pop("rows") if isinstance(signals, dict) else signals
    sets["signals"] = signals if isinstance(signals, dict) else {"generator": sets["signals"]["generator"]}
    if len(rows) == 0:
        raise ValueError("there are no signals")
    parts = _map(client, _run_signals, (sets, asked | band | {"skip_columns": []}), rows, chunk, 2048)
    return pandas.DataFrame(
        {
            name: np.concatenate([part[name] for part in parts])
            for name in ("fitting_factor", "template", "sigma", "status")
        }
    )
