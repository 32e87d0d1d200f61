"""Loops over lists of records of uneven length, with awkward."""

from typing import Any

import awkward as ak
import numba
import numpy as np

lengths = np.arange(300) % 6
values = np.cos(np.arange(lengths.sum()))
baskets = ak.zip({"price": ak.unflatten(values, lengths), "tax": ak.unflatten(-values, lengths)})


@numba.njit
def totals(baskets: Any) -> np.ndarray:
    found = np.zeros(len(baskets))
    for index, basket in enumerate(baskets):
        for item in basket:
            found[index] += item.price + item.tax / 2
    return found


@numba.njit
def first_full(baskets: Any) -> Any:
    for basket in baskets:
        if len(basket) == 5:
            return basket
    return baskets[0]


print(totals(baskets).sum(), first_full(baskets).price.tolist())
