"""astropy's own installed tests of its three periodogram classes, run on ours.

This module is also the pytest plugin that swaps the classes. The wording of errors is not compared.
"""

import subprocess
import sys
from collections import Counter
from importlib.metadata import version
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

from .harness import Bench

PACKAGE = "astropy.timeseries.periodograms"
SUITES = {
    "BoxLeastSquares": ["bls.tests.test_bls"],
    "LombScargle": ["lombscargle.tests.test_lombscargle", "lombscargle.tests.test_statistics"],
    "LombScargleMultiband": ["lombscargle_multiband.tests.test_lombscargle_multiband"],
}
TARGET = 0.95


def pytest_collection_modifyitems(items: list[Any]) -> None:
    import pytest

    import scicube.astropy

    for module in {item.module for item in items}:
        for name in SUITES.keys() & vars(module).keys():
            setattr(module, name, getattr(scicube.astropy, name))
    raises: Any = pytest.raises
    pytest.raises = lambda kind, match=None: raises(kind)  # type: ignore[assignment]


def outcomes(modules: list[str]) -> tuple[int, Counter[str]]:
    """The tests that ran, and the failures of each function."""
    with TemporaryDirectory() as folder:
        report = f"{folder}/report.xml"
        options = ["-q", "-p", __name__, "-p", "no:cacheprovider", "--noconftest", f"--junitxml={report}"]
        named = [f"{PACKAGE}.{module}" for module in modules]
        subprocess.run(
            [sys.executable, "-m", "pytest", *options, "--pyargs", *named], capture_output=True, check=False
        )
        cases = [case for case in ElementTree.parse(report).iter("testcase") if case.find("skipped") is None]
    failed = (case for case in cases if case.find("failure") is not None or case.find("error") is not None)
    return len(cases), Counter(case.attrib["name"].partition("[")[0] for case in failed)


def compare(bench: Bench) -> None:
    print(f"\nThe tests of astropy {version('astropy')}, on scicube.astropy\n")
    print("| class | passed | of | failing |\n|---|---|---|---|")
    for name, modules in SUITES.items():
        count, failures = outcomes(modules)
        passed = count - failures.total()
        print(
            f"| {name} | {passed} | {count} | {', '.join(f'{test} ({n})' for test, n in failures.items())} |"
        )
        if passed < TARGET * max(count, 1):
            bench.disagreements.append(f"astropy's tests of {name}")
