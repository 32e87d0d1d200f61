"""Evaluates a likelihood and some tails, with numba-stats, which calls SciPy by address."""

import numba
import numpy as np
from numba_stats import norm, poisson, t, uniform


@numba.njit
def log_likelihood(points: np.ndarray, share: float) -> float:
    signal, background = norm.pdf(points, 5.0, 0.5), uniform.pdf(points, 0.0, 10.0)
    return float(np.log(share * signal + (1 - share) * background).sum())


points = np.linspace(1, 9, 200)
print(log_likelihood(points, 0.4), norm.ppf(points / 10, 0.0, 1.0)[:2])
print(poisson.cdf(np.arange(4.0), 1.5), t.cdf(points, 3.0, 5.0, 1.0)[:2])
