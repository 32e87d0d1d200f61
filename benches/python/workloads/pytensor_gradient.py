"""Compiles a regression's loss and gradient, with PyTensor, which has a cache key of its own."""

import os

import numpy as np

os.environ["PYTENSOR_FLAGS"] = f"cxx=,base_compiledir={os.environ['NUMBA_CACHE_DIR']}"

import pytensor
import pytensor.tensor as pt

features, weights, targets = pt.matrix(), pt.vector(), pt.vector()
errors = pt.tanh(features @ weights) - targets
loss = pt.mean(errors**2) + pt.softplus(weights).sum()
step = pytensor.function(
    [features, weights, targets], [loss, pytensor.grad(loss, weights)], mode="NUMBA"
)
data = np.sin(np.arange(90.0)).reshape(30, 3)
print(*step(data, np.ones(3), data[:, 0]))
