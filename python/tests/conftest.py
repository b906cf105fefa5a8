from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def data():
    return Path(__file__).parents[2] / "tests" / "data"


def simulate_star(seed, period=2.5, points=1500):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(100, 120, points))
    error = rng.uniform(0.001, 0.002, points)
    flux = 1 - 0.01 * (np.abs((time - 100.7 + period / 2) % period - period / 2) < 0.06)
    return time, flux + error * rng.normal(size=points), error


@pytest.fixture
def star():
    return simulate_star
