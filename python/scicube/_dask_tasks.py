"""Work as Dask's tasks. Any argument may be a future or hold some, and their data stays on the cluster."""

import dataclasses
import operator
import uuid
from collections.abc import Callable
from typing import Any

from distributed import Client, Future

_TASKS_PER_WORKER = 8


class _Opaque:
    """Keeps Dask from looking for tasks and keys inside an argument."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _Slot(int):
    """Stands for a future, by its place among those of a task."""


def _replaced(value: Any, kind: type, by: Callable[[Any, Any], Any], name: Any = None) -> Any:
    """With `by(one, its name)` for each one of this kind, at any depth. What holds none is not copied."""
    if isinstance(value, kind):
        return by(value, name)
    if isinstance(value, dict):
        old = value
    elif isinstance(value, list | tuple) and not set(map(type, value)) <= {float, int}:
        old = dict(enumerate(value))
    elif dataclasses.is_dataclass(type(value)):
        old = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    else:
        return value
    new = {key: _replaced(item, kind, by, key) for key, item in old.items()}
    if all(map(operator.is_, new.values(), old.values())):
        return value
    if isinstance(value, list | tuple):
        return list(new.values()) if isinstance(value, list) else tuple(new.values())
    return new if isinstance(value, dict) else dataclasses.replace(value, **new)


def _task(work: Callable[..., Any], arguments: _Opaque, *data: Any) -> Any:
    return work(*(_replaced(arguments.value, _Slot, lambda slot, _: data[slot]) if data else arguments.value))


def fetched(value: Any) -> Any:
    return value.result() if isinstance(value, Future) else value


class Tasks:
    """The tasks of one call."""

    def __init__(self, client: Client, chunk: int | None) -> None:
        if not isinstance(client, Client):
            raise TypeError(f"the first argument must be a distributed.Client, not a {type(client).__name__}")
        if chunk is not None and not hasattr(chunk, "__index__"):
            raise TypeError(f"chunk must be a whole number, not {chunk!r}")
        if chunk is not None and chunk < 1:
            raise ValueError("chunk must be at least 1")
        self.client, self.chunk, self.name = client, chunk, uuid.uuid4().hex
        self._entries: dict[str, Future] = {}

    def _pack(self, arguments: tuple[Any, ...]) -> list[Any]:
        """The arguments with slots for their futures, and then those."""
        futures = []

        def slot(future: Future, name: Any) -> _Slot:
            # Dask stores a scattered dictionary under its own keys, so a second overwrites the first.
            if future.key == name and self._entries.setdefault(name, future) is not future:
                raise ValueError(
                    f"two scattered dictionaries have the key {name!r}, and Dask keeps only one value for it: "
                    "scatter each as a whole, with client.scatter([dictionary])[0]"
                )
            futures.append(future)
            return _Slot(len(futures) - 1)

        return [_Opaque(_replaced(arguments, Future, slot)), *futures]

    def _submit(self, work: Callable[..., Any], packed: list[Any], **where: Any) -> Future:
        key = f"scicube_{work.__name__.strip('_<>')}-{uuid.uuid4().hex}"
        return self.client.submit(_task, work, *packed, key=key, **where)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future:
        return self._submit(work, self._pack(arguments))

    def share(self, value: Any) -> Future:
        """Sends it once for all tasks. A task, unlike scattered data, can be run again if its worker dies."""
        return self.submit(lambda own: own, value)

    def near(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """The work's result, or a future of it if the arguments hold any."""
        packed = self._pack(arguments)
        return self._submit(work, packed) if packed[1:] else work(*arguments)

    def apply(self, work: Callable[..., Any], whole: Any, *more: Any) -> Any:
        """As `near`, for work that does not look into the members of `whole`, which so stay where they are."""
        if not isinstance(whole, Future):
            return work(whole, *more)
        # Otherwise each worker would copy the whole to cut its own part.
        holders = self.client.who_has([whole]).get(whole.key)
        where = {"workers": list(holders), "allow_other_workers": True} if holders else {}
        return self._submit(work, self._pack((whole, *more)), **where)

    def parts(self, items: Any, most: int) -> dict[int, Any]:
        """A list or an array in chunks, by their first rows. An empty one has a chunk too, to check the options."""
        count = fetched(self.apply(len, items))
        workers = max(len(self.client.nthreads()), 1)
        chunk = self.chunk or min(most, count // (_TASKS_PER_WORKER * workers) + 1)
        return {
            first: self.apply(operator.getitem, items, slice(first, first + chunk))
            for first in range(0, max(count, 1), chunk)
        }

    def map(self, work: Callable[..., Any], shared: Future, parts: dict[int, Any], *more: Any) -> list[Any]:
        """`work(name, shared, part, first, *more)` for each part. The earliest part's error is the one raised."""
        futures = [self.submit(work, self.name, shared, part, first, *more) for first, part in parts.items()]
        return [future.result() for future in futures]
