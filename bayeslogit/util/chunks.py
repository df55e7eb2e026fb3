"""Work through a long axis in pieces, so that memory never grows as rows times draws."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

CHUNK_VALUES = 2**18  # Two megabytes of doubles, which stay in a core's cache.
_MOST_THREADS = 8


def map_chunks[Piece](work: Callable[[np.ndarray], Piece], count: int, width: int) -> list[Piece]:
    """Call `work` on consecutive positions below `count`, each of which holds `width` values."""
    # A power of two, so that chunks line up with the blocks in which responses are simulated.
    step = 1 << (max(CHUNK_VALUES // width, 1).bit_length() - 1)
    chunks = [np.arange(start, min(start + step, count)) for start in range(0, count or 1, step)]
    if len(chunks) <= 2:
        return [work(chunk) for chunk in chunks]
    # NumPy releases the interpreter's lock, so threads use the other cores.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        return list(pool.map(work, chunks))
    finally:
        pool.shutdown(cancel_futures=True)


def sum_chunks(work: Callable[[np.ndarray], np.ndarray], count: int, width: int) -> np.ndarray:
    """Add up `work` over the chunks, holding only a few of its results at a time."""
    step = 64 * max(CHUNK_VALUES // width, 1)

    def subtotal(start: int) -> np.ndarray:
        pieces = map_chunks(lambda rows: work(start + rows), min(step, count - start), width)
        return np.sum(pieces, axis=0)

    return reduce(np.add, map(subtotal, range(0, count, step)))
