"""Threads for compiled kernels and NumPy, which release the interpreter lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(
    job: Callable[[Item], Outcome], items: Iterable[Item], threads: int
) -> list[Outcome]:
    if threads == 1:
        return list(map(job, items))
    pool = ThreadPoolExecutor(threads)  # not a block, whose end would keep a stop signal waiting
    outcomes = list(pool.map(job, items))
    pool.shutdown()
    return outcomes
