"""Keywords are documented where Rust declares them, and cross to it as one dictionary."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from . import _native

_Documented = TypeVar("_Documented", bound=Callable[..., Any])

_FLAGS = _native.flags()
#: Where a keyword and its field in Rust differ.
_FIELDS = {"require": "required", "psd": "psd_file", "asd": "asd_file"}
_COMMON = {
    "device": '"auto" (the CPU, or a real GPU if the job repays its start), "cpu", "cuda[:N]" or "wgpu[:N]"',
    "precision": '"f32" or "f64"; by default f64, where the device has it',
}
#: Each documented function or class, with the flag that each of its keywords stands for.
DOCUMENTED: dict[Callable[..., Any], dict[str, dict[str, Any]]] = {}


def documented(command: str, /, **own: str) -> Callable[[_Documented], _Documented]:
    """Adds a line on each keyword: its `own` text, or else the help of that option of the `command`."""

    def add(function: _Documented) -> _Documented:
        flags = DOCUMENTED[function] = {}
        lines = []
        for name, parameter in inspect.signature(function).parameters.items():
            flag = _FLAGS[command].get(_FIELDS.get(name, name))
            if flag and parameter.default is not parameter.empty:
                flags[name] = flag
            if parameter.kind is parameter.KEYWORD_ONLY:
                text = own.get(name) or _COMMON.get(name) or flags[name]["help"]
                if name not in own and flag and flag["choices"]:
                    text += "; one of " + ", ".join(f'"{choice}"' for choice in flag["choices"])
                lines.append(textwrap.fill(f"- `{name}`: {text}.", 108, subsequent_indent="  "))
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n\n" + "\n".join(lines)
        return function

    return add


def taking(options: Callable[..., Any], *without: str) -> Callable[[_Documented], _Documented]:
    """Shows the keywords of `options` in place of a function's `**options`."""

    def show(function: _Documented) -> _Documented:
        signature = inspect.signature(function)
        own = list(signature.parameters.values())[:-1]
        others = inspect.signature(options).parameters.values()
        more = [other for other in others if other.kind is other.KEYWORD_ONLY and other.name not in without]
        function.__dict__["__signature__"] = signature.replace(parameters=own + more)
        return function

    return show


def keywords(arguments: Mapping[str, Any], *arrays: str) -> dict[str, Any]:
    """The arguments that are options, which are all but these."""
    return {name: value for name, value in arguments.items() if name not in arrays and name[0] != "_"}
