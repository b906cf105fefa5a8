"""Rewrites the table and the plot of docs/precision.md: precision_table.py SCICUBE"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

DOCS = Path(__file__).parent.parent / "docs"
HEADER = (
    "| job | in | warm ms | kernels | transfers | host | compiling | f64/this | at equal tolerance | of peak "
    "| largest error | RMS | in the answer |"
)
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def bench(scicube: str, *flags: str) -> dict[str, Any]:
    command = [scicube, "bench", "--device", "cpu", "--json", *flags]
    environment = os.environ | {"SCICUBE_CACHE_DIR": "off"}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def error(value: float) -> str:
    digit, power = f"{value:.0e}".split("e")
    return f"{digit}·10{str(int(power)).translate(SUPERSCRIPTS)}" if value else "0"


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.{0 if seconds >= 0.02 else 1 if seconds >= 0.002 else 2}f}"


def line(row: dict[str, Any]) -> str:
    is_double, by_f64 = row["precision"] == "f64", row["against"] == "f64"
    ratios = [row["speedup"], row["equal_tolerance_speedup"]]
    errors = [error(row[key]) + "†" * by_f64 for key in ("error_max", "error_rms", "answer_error")]
    cells = [
        f"`{row['algorithm']}`",
        " + ".join([row["precision"], *row["mixed_with"]]),
        f"{milliseconds(row['seconds'])} ({row['spread']:.0%})",
        *(milliseconds(row[f"{part}_seconds"]) for part in ("kernel", "transfer", "host")),
        f"{1e3 * row['compile_seconds']:.0f}",
        *("" if is_double else f"{ratio:.2f}" for ratio in ratios),
        f"{row['peak_share']:.0%} {'ops' if row['peak_of'] == 'operations' else 'bytes'}",
        *([""] * 3 if is_double and by_f64 else errors),
    ]
    return f"| {' | '.join(cells)} |"


def main(scicube: str) -> None:
    found = bench(scicube, "--repeat", "100")
    lines = [line(row) for row in found["rows"] if "refused" not in row]
    peak = found["peaks"][0]
    rates = " and ".join(
        f"{1e-9 * rate:.0f} in {name}" for name, rate in peak["operations_per_second"].items()
    )
    peaks = f"The peaks are {1e-9 * peak['bytes_per_second']:.0f} GB/s, and in GFLOP/s {rates}."
    table = "\n".join([HEADER, "|---" * (HEADER.count("|") - 1) + "|", *lines, "", peaks])
    page = DOCS / "precision.md"
    text, count = re.subn(
        r"^\| job \| in \|.*?^The peaks are.*?$", table, page.read_text(), flags=re.MULTILINE | re.DOTALL
    )
    if count != 1:
        raise SystemExit(f"{page} has lost its table")
    page.write_text(text)
    bench(scicube, "--sweep=hard", "--plot", str(DOCS / "precision.svg"))


if __name__ == "__main__":
    main(sys.argv[1])
