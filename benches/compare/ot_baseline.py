"""Greedy selection on the union error as one would write it in numba: no packaged tool does this job.

It whitens incrementally, stores one matrix of squared distances, calls the library's erfc on all cores,
and evaluates lazily where that is exact: if the covariance is diagonal.
"""

import heapq
import math

import numba
import numpy as np

# Terms beyond this squared distance are under 10⁻²⁵, and are skipped.
CUT = 450.0


@numba.njit(inline="always")
def row_sum(squares: np.ndarray, column: np.ndarray, i: int) -> float:
    total = 0.0
    for j in range(i):
        square = squares[i, j] + (column[i] - column[j]) ** 2
        if square < CUT:
            total += math.erfc(math.sqrt(square / 8))
    return total


@numba.njit(parallel=True, fastmath=True)
def union_error(squares: np.ndarray, column: np.ndarray) -> float:
    count = len(column)
    total = 0.0
    # A short row goes with a long one, so that the threads have equal work.
    for i in numba.prange((count + 1) // 2):
        other = count - 1 - np.int64(i)
        total += row_sum(squares, column, np.int64(i)) + (
            row_sum(squares, column, other) if other != i else 0.0
        )
    return total / count


@numba.njit(parallel=True, fastmath=True)
def add_sensor(squares: np.ndarray, column: np.ndarray) -> None:
    for i in numba.prange(len(column)):
        for j in range(i):
            squares[i, j] += (column[i] - column[j]) ** 2


def select(means: np.ndarray, covariance: np.ndarray, budget: int) -> tuple[list[int], float]:
    residuals, left = (means - means.mean(axis=0)).T.copy(), covariance.copy()
    is_lazy = not np.any(covariance - np.diag(np.diag(covariance)))
    squares, error, chosen = np.zeros((len(means), len(means))), (len(means) - 1) / 2, []
    # Each candidate's last known change of the error, its number, the step of that, and the error then.
    queue = [(-np.inf, sensor, -1, error) for sensor in range(len(covariance))]
    for step in range(budget):
        if not is_lazy:
            queue = sorted((-np.inf, sensor, -1, error) for _, sensor, _, _ in queue)
        while queue[0][2] != step:
            sensor = queue[0][1]
            value = union_error(squares, residuals[sensor] / np.sqrt(left[sensor, sensor]))
            heapq.heapreplace(queue, (value - error, sensor, step, value))
        _, sensor, _, error = heapq.heappop(queue)
        column, loadings = (rows[sensor] / np.sqrt(left[sensor, sensor]) for rows in (residuals, left))
        add_sensor(squares, column)
        if not is_lazy:
            residuals -= np.outer(loadings, column)
            left -= np.outer(loadings, loadings)
        chosen.append(sensor)
    return chosen, error
