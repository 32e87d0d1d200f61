"""Three kinds of line for a memory profiler: cheap ones, allocating ones, and NumPy's."""

import numpy as np


def arithmetic(count):
    state = 1
    for step in range(count):
        state = (state * 7 + step) % 1013
    return state


def allocating(count):
    batch = []
    for step in range(count):
        record = {"name": str(step), "span": [step, step + 2]}
        batch.append(record)
        if len(batch) >= 1000:
            batch.clear()
    return len(batch)


def numeric(count):
    grid = np.linspace(0, 1, 10_000)
    for _ in range(count):
        scaled = grid * 3.0 + 0.5
        total = np.sqrt(scaled).sum()
    return total
