"""Computes in three finite fields, and corrects a damaged message, with galois."""

import galois
import numpy as np

results = []
for order in (2**8, 31, 3**3):
    field = galois.GF(order)
    vandermonde = field.Vandermonde(field.primitive_element, 4, 4)
    results.append((np.linalg.inv(vandermonde) @ field([1, 2, 3, 4])).tolist())

code = galois.ReedSolomon(15, 9)
word = code.encode(code.field(np.arange(9)))
word[[1, 6, 12]] += code.field([3, 5, 7])
print(results, code.decode(word).tolist())
