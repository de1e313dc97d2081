"""The memory through which arrays travel to and from the server."""

import ctypes
import mmap
import os
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The file is sparse: only the pages in use take memory.
FILE_BYTES = 1 << 40
# Filling a new page takes several times as long as filling a used one, so free blocks keep theirs, up to this size.
KEPT_BYTES = 1 << 30
# One thread copies at a fraction of the memory's speed.
BYTES_PER_THREAD = 8 << 20
MAX_THREADS = 12


def create_memfd() -> int:
    """Calls the C library, since the Pythons of conda are built without os.memfd_create."""
    close_on_exec, allow_sealing = 1, 2
    fd: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"hiploader-arrays", close_on_exec | allow_sealing)
    if fd < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return fd


class Block(NamedTuple):
    offset: int
    size: int


class SharedMemory:
    """A memfd, divided into blocks whose sizes are powers of two. It is safe from any thread.

    It has no close, since another thread may be copying: the mapping goes with its last reference.
    """

    def __init__(self, fd: int) -> None:
        os.ftruncate(fd, FILE_BYTES)
        self._map = mmap.mmap(fd, FILE_BYTES)
        self._map.madvise(mmap.MADV_DONTDUMP)  # a core dump would fill in the whole file
        self._lock = threading.Lock()
        self._end = 0
        self._free: defaultdict[int, list[Block]] = defaultdict(list)
        self._kept: set[Block] = set()
        self._kept_bytes = 0

    def allocate(self, size: int) -> Block:
        size = max(mmap.PAGESIZE, 1 << (size - 1).bit_length())
        with self._lock:
            if self._free[size]:
                block = self._free[size].pop()
                if block in self._kept:
                    self._kept.remove(block)
                    self._kept_bytes -= size
                return block
            if self._end + size > FILE_BYTES:
                raise MemoryError("the arrays do not fit in shared memory")
            self._end += size
            return Block(self._end - size, size)

    def free(self, blocks: list[Block]) -> None:
        with self._lock:
            for block in blocks:
                self._free[block.size].append(block)
                self._kept.add(block)
                self._kept_bytes += block.size
            if self._kept_bytes > KEPT_BYTES:
                for block in self._kept:
                    self._map.madvise(mmap.MADV_REMOVE, *block)
                self._kept, self._kept_bytes = set(), 0

    def view(self, block: Block, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        return np.ndarray(shape, dtype, self._map, block.offset)


def copy(to: NDArray[Any], source: NDArray[Any]) -> NDArray[Any]:
    """Copies source into the contiguous array to, of the same shape, and returns that."""
    if to.nbytes < 2 * BYTES_PER_THREAD:
        np.copyto(to, source)
        return to
    threads = min(to.nbytes // BYTES_PER_THREAD, MAX_THREADS, len(os.sched_getaffinity(0)))
    pair = (to.reshape(-1), source.reshape(-1)) if source.flags.c_contiguous else (to, source)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(np.copyto, *(np.array_split(array, threads) for array in pair)))
    return to
