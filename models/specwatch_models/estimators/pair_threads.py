"""Solving the pairs of a one-against-one classifier side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Solution = TypeVar("Solution")


def solve_all(solve: Callable[[int], Solution], pairs: int, threads: int) -> list[Solution]:
    # The matrices are too small to share among threads; the pairs are not.
    with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(solve, range(pairs)))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
