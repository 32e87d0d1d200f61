"""Multiplies, slices and sums sparse arrays, with sparse."""

import numpy as np
import sparse

dense = np.arange(900.0).reshape(30, 30) % 7
matrix = sparse.COO.from_numpy(np.where(dense > 4, dense, 0))
product = matrix @ matrix.T
rows = sparse.GCXS.from_coo(product)
print((product + matrix)[3:20, ::2].sum(), (rows @ dense).sum(), rows[5].sum())
