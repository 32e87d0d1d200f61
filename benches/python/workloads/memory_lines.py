"""Kinds of line for a memory profiler: cheap, allocating, NumPy's, and native on four threads."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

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


def threaded(count):
    def work(_):
        database = sqlite3.connect(":memory:")
        database.execute("create table words(text)")
        for step in range(count):
            words = [(f"{step}-{it}" * 50,) for it in range(20)]
            database.executemany("insert into words values (?)", words)
            found = database.execute("select upper(text) from words order by 1").fetchall()
            database.execute("delete from words")
        database.close()
        return len(found)

    with ThreadPoolExecutor(4) as pool:
        return sum(pool.map(work, range(4)))
