"""Measures how irregular a signal is, with antropy, which compiles as it is imported."""

import antropy
import numpy as np

signal = np.random.default_rng(0).normal(size=800).cumsum()
measures = (antropy.sample_entropy, antropy.higuchi_fd, antropy.detrended_fluctuation)
print([round(float(measure(signal)), 9) for measure in measures])
