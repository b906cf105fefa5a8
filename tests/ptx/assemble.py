"""Assembles the PTX of every kernel for its architecture, prints what each takes, and fails on a fault.

Usage: assemble.py PTXAS FOLDER
"""

import json
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
# Where an architecture has no exception of its own, it may also take this much more than sm_90.
MOST_STACK_BYTES = 256
LAUNCHED = re.compile(r"^#\[cube\(launch.*?\bfn (\w+)(<[^(]*)?\(", re.MULTILINE | re.DOTALL)


@dataclass
class Kernel:
    name: str
    precision: str
    variant: str
    sm: int
    seconds: float
    error: str = ""
    registers: int = 0
    shared: int = 0
    stack: int = 0
    spilt: int = 0

    def label(self) -> str:
        return f"sm_{self.sm} {self.name} {self.precision} {self.variant}"


def kernels_in_source() -> dict[str, bool]:
    """Each kernel's path, and whether it is generic over the precision."""
    found = {}
    for source in [*ROOT.glob("framework/*/src"), *ROOT.glob("algorithms/*/src")]:
        for file in source.rglob("*.rs"):
            modules = [
                part for part in file.relative_to(source).with_suffix("").parts if part not in ("mod", "lib")
            ]
            for name, generics in LAUNCHED.findall(file.read_text()):
                path = "::".join([source.parent.name, *modules, name])
                found[path] = bool(re.search("Real|Element|MapReduce|Evaluate", generics))
    return found


def assemble(ptxas: str, folder: Path, entry: dict[str, Any]) -> Kernel:
    path = entry["type"].split("<")[0].removeprefix("scicube_").rsplit("::", 1)[0]
    # The peak is measured in all precisions at once.
    precision = "f32" if "MultiplyAdd<f32" in entry["type"] else entry["precision"]
    kernel = Kernel(path, precision, entry["variant"], entry["sm"], entry["seconds"], entry.get("error", ""))
    if kernel.error:
        return kernel
    ptx = folder / entry["file"]
    architecture = "sm_90a" if kernel.sm == 90 else f"sm_{kernel.sm}"
    command = [
        ptxas,
        "--verbose",
        "--gpu-name",
        architecture,
        ptx,
        "--output-file",
        ptx.with_suffix(".cubin"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    usage = re.search(
        r"(\d+) bytes stack frame, (\d+) bytes spill stores.*?Used (\d+) registers", done.stderr, re.DOTALL
    )
    if done.returncode != 0 or not usage:
        kernel.error = done.stderr
    elif "__nv_" in ptx.read_text():
        kernel.error = "it needs libdevice"
    else:
        kernel.stack, kernel.spilt, kernel.registers = map(int, usage.groups())
        kernel.shared = entry["shared"]
    return kernel


def faults_of(kernels: list[Kernel], exceptions: dict[str, list[dict[str, Any]]]) -> list[str]:
    faults = [f"{kernel.label()} does not compile: {kernel.error}" for kernel in kernels if kernel.error]

    excused = {
        (entry["kernel"], case, entry.get("sm", 90)): entry["most_bytes"]
        for entry in exceptions["stack"]
        for case in entry["cases"]
    }
    heavy = [kernel for kernel in kernels if kernel.spilt or kernel.stack > MOST_STACK_BYTES]
    for kernel in heavy:
        case = (kernel.name, f"{kernel.precision} {kernel.variant}")
        usual = -1 if kernel.sm == 90 else excused.get((*case, 90), 0) + MOST_STACK_BYTES
        if kernel.stack > excused.get((*case, kernel.sm), usual):
            faults.append(f"{kernel.label()} has a stack of {kernel.stack} bytes and spills {kernel.spilt}")

    source = kernels_in_source()
    for_cpus = {name for entry in exceptions["cpu_only"] for name in entry["kernels"]}
    wide = {name for entry in exceptions["f64_only"] for name in entry["kernels"]}
    launched = {(kernel.name, kernel.precision) for kernel in kernels}
    for name, is_generic in source.items():
        for precision in ["f64"] if name in wide else ["f32", "f64"] if is_generic else ["f32"]:
            if name not in for_cpus and (name, precision) not in launched:
                faults.append(f"{name} was not launched in {precision}: add it to tour.rs")
    names = {kernel.name for kernel in kernels}
    faults += [f"{name} was not found in the source" for name in names - set(source)]
    faults += [
        f"{name} is listed as cpu_only in vain" for name in for_cpus if name in names or name not in source
    ]
    return faults


def main(ptxas: str, folder: Path) -> int:
    entries = json.loads((folder / "kernels.json").read_text())
    with ThreadPoolExecutor() as pool:
        kernels = sorted(
            pool.map(lambda entry: assemble(ptxas, folder, entry), entries), key=lambda kernel: kernel.name
        )
    print(f"{'architecture, kernel, precision, first use':<90}registers  shared  stack  spills  to PTX (s)")
    for k in kernels:
        print(f"{k.label():<90}{k.registers:>9}{k.shared:>8}{k.stack:>7}{k.spilt:>8}{k.seconds:>12.2f}")
    faults = faults_of(kernels, tomllib.loads((Path(__file__).parent / "exceptions.toml").read_text()))
    print(
        f"{len(kernels)} variants of {len({kernel.name for kernel in kernels})} kernels; {len(faults)} faults"
    )
    for fault in faults:
        print(f"error: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
