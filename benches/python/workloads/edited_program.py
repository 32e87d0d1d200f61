"""A small analysis that someone is working on. The benchmark changes `THRESHOLD` between runs."""

import numpy as np
from numba import njit

THRESHOLD = 0.5


@njit
def is_outlier(value: float, middle: float) -> bool:
    return abs(value - middle) > THRESHOLD


@njit
def spread(values: np.ndarray) -> float:
    ordered = np.sort(values)
    return float(np.percentile(ordered, 90) - ordered[0] + np.var(values))


@njit
def distinct(values: np.ndarray) -> int:
    counts = {0: 0}
    for value in values:
        counts[int(value * 8)] = counts.get(int(value * 8), 0) + 1
    return len(counts)


@njit
def flags(values: np.ndarray) -> np.ndarray:
    found, middle = np.zeros((len(values), 2)), np.median(values)
    for index, value in enumerate(values):
        found[index, :] = np.arange(2) * is_outlier(value, middle)
    return found.sum(axis=0)


@njit
def report(values: np.ndarray) -> float:
    return float(spread(values) + distinct(values) + flags(values).max())


print(report(np.sin(np.arange(200.0))))
