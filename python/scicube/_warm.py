"""Options that keep their native plan between calls."""

from typing import Any


class Warm:
    """Its cached `_native_plan` belongs to one process, so a pickled copy makes its own."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native_plan"}
