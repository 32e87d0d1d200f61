"""Applies a function to each row of a table, with pandas' Numba engine."""

import numpy as np
import pandas as pd

orders = pd.DataFrame(np.arange(120.0).reshape(40, 3), columns=["price", "count", "rebate"])
totals = orders.apply(lambda it: it["price"] * it["count"] - it["rebate"], axis=1, engine="numba")
print(totals.sum(), orders.rolling(4).mean(engine="numba").sum().tolist())
