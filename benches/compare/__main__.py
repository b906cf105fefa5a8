"""python -m compare SCICUBE WORKLOADS [ALGORITHM...]"""

import sys
from pathlib import Path

from . import (
    astropy_suites,
    bls,
    bls_search,
    lsp,
    lsp_solutions,
    match,
    mie,
    ot,
    ot_surveys,
    plugins,
    scaling,
    start,
)
from .harness import CORES, Bench

ALGORITHMS = {
    "bls": bls.compare,
    "bls-search": bls_search.compare,
    "lsp": lsp.compare,
    "lsp-solutions": lsp_solutions.compare,
    "astropy": astropy_suites.compare,
    "match": match.compare,
    "ot": ot.compare,
    "ot-surveys": ot_surveys.compare,
    "mie": mie.compare,
    "plugins": plugins.compare,
    "start": start.compare,
    "scaling": scaling.compare,
}


def main() -> None:
    binary, workloads, *names = sys.argv[1:]
    unknown = set(names) - set(ALGORITHMS)
    if unknown:
        sys.exit(f"no comparison for {', '.join(sorted(unknown))}: choose from {', '.join(ALGORITHMS)}")
    bench = Bench(Path(binary), Path(workloads))
    print(f"{CORES} cores. Medians of warm runs, unless a row says otherwise.")
    # Always in this order: once `start` has run PyCBC's OpenMP here, `match` would hang in its forks.
    for name, compare in ALGORITHMS.items():
        if name in names or not names:
            compare(bench)
    if bench.disagreements:
        sys.exit("the answers disagree: " + "; ".join(bench.disagreements))


if __name__ == "__main__":
    main()
