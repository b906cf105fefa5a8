"""What a Dask worker has of its own: a device, a plan, and another working directory than the caller's."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from distributed import get_client, get_worker

from . import _native
from ._arrays import is_path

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


def _gpu_for(slot: int, found: Sequence[Mapping[str, Any]]) -> str:
    gpus = [device for device in found if device["kind"] != "cpu" and not device["is_software"]]
    # wgpu lists CUDA's cards again.
    gpus = [gpu for gpu in gpus if gpu["kind"] == gpus[0]["kind"]]
    return f"{gpus[0]['kind']}:{gpus[slot % len(gpus)]['number']}" if gpus else "cpu"


def _own_device(module: ModuleType) -> str:
    slot = get_client().run_on_scheduler(
        _claim_slot, get_worker().address, os.environ.get("CUDA_VISIBLE_DEVICES", "all")
    )
    return _gpu_for(slot, module.devices())


def warm_plan(call: str, device: str, make: Callable[[str], Any], module: ModuleType = _native) -> Any:
    """What `make` gives for this worker's device. Each plugin's `module` has devices and threads of its own."""
    with _lock:
        if call not in _warm:
            # It is refused once this process has computed, and the earlier limit then stands.
            with contextlib.suppress(ValueError):
                module.limit_threads(get_worker().state.nthreads)
            _warm.clear()
            _warm[call] = make(_own_device(module) if device == "auto" else device)
        return _warm[call]


class Folder:
    """The caller's working directory. A worker cannot change to it, since its other tasks would too."""

    def __init__(self) -> None:
        root, *folders = Path.cwd().parts
        # The root is its own parent. That detour tells these paths from those that were given in full.
        self.prefix = os.path.join(root, os.pardir, *folders, "")

    def anchored(self, value: Any) -> Any:
        """A path that means the same in any process. Anything else is left as it is."""
        return os.path.join(self.prefix, value) if is_path(value) and os.fspath(value) else value

    def as_given(self, text: Any) -> Any:
        """An id or a message, with its paths as the caller wrote them."""
        return text.replace(self.prefix, "") if isinstance(text, str) and self.prefix in text else text

    @contextlib.contextmanager
    def errors_as_given(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            error.args = tuple(map(self.as_given, error.args))
            for name in ("file", "filename"):
                if isinstance(path := getattr(error, name, None), str | Path):
                    setattr(error, name, type(path)(self.as_given(os.fspath(path))))
            raise
