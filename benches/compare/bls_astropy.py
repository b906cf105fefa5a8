"""astropy's binned search on all cores. As a script: bls_astropy.py CURVE PERIODS D,D,... CORES"""

import sys
from multiprocessing import get_context
from multiprocessing.pool import Pool

import numpy as np
from astropy.timeseries import BoxLeastSquares


def share_of_power(curve: np.ndarray, periods: np.ndarray, durations: np.ndarray) -> np.ndarray:
    return BoxLeastSquares(*curve).power(periods, durations, objective="snr", oversample=10).power


def power(
    pool: Pool, cores: int, curve: np.ndarray, periods: np.ndarray, durations: np.ndarray
) -> np.ndarray:
    # Dealt in turn, so that each process gets the same mixture of short and long periods.
    shares = [(curve, periods[core::cores].copy(), durations) for core in range(cores)]
    joined = np.empty_like(periods)
    for core, share in enumerate(pool.starmap(share_of_power, shares)):
        joined[core::cores] = share
    return joined


def main() -> None:
    curve, periods = (np.loadtxt(path, delimiter=",", skiprows=1).T for path in sys.argv[1:3])
    durations, cores = np.array(sys.argv[3].split(","), dtype=float), int(sys.argv[4])
    with get_context("fork").Pool(cores) as pool:
        print(periods[power(pool, cores, curve, periods, durations).argmax()])


if __name__ == "__main__":
    main()
