"""Looks for a repeated shape in a noisy wave with STUMPY."""

import numpy as np
import stumpy

noise = np.random.default_rng(7).normal(scale=0.2, size=400)
signal = np.sin(np.linspace(0.0, 40.0, 400)) + noise

profile = stumpy.stump(signal, m=30)
print(float(profile.P_.sum()), int(profile.P_.argmin()), int(profile.I_.sum()))
