"""The memory through which arrays travel to and from the server."""

import ctypes
import mmap
import os
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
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
        self._returned: SimpleQueue[Block] = SimpleQueue()
        self._owner = os.getpid()
        self._end = 0
        self._free: defaultdict[int, list[Block]] = defaultdict(list)
        self._users: Counter[Block] = Counter()
        self._kept: set[Block] = set()
        self._kept_bytes = 0

    def allocate(self, size: int) -> Block:
        size = max(mmap.PAGESIZE, 1 << (size - 1).bit_length())
        with self._lock:
            if self._free[size]:
                block = self._free[size].pop()
            elif self._end + size <= FILE_BYTES:
                block, self._end = Block(self._end, size), self._end + size
            else:
                raise MemoryError("the arrays do not fit in shared memory")
            if block in self._kept:
                self._kept.remove(block)
                self._kept_bytes -= size
            self._users[block] = 1
            return block

    def retain(self, block: Block) -> None:
        """Adds a user to a block, who must free it too."""
        with self._lock:
            self._users[block] += 1

    def free(self, blocks: list[Block]) -> None:
        """Never waits, since the garbage collector may call it on a thread that holds the lock."""
        while blocks:
            self._returned.put(blocks.pop())
        # A forked child must not drop its parent's pages. If the lock is held, the next call takes the blocks.
        if os.getpid() != self._owner or not self._lock.acquire(blocking=False):
            return
        try:
            while not self._returned.empty():
                block = self._returned.get()
                self._users[block] -= 1
                if not self._users[block]:
                    self._free[block.size].append(block)
                    self._kept.add(block)
                    self._kept_bytes += block.size
            if self._kept_bytes > KEPT_BYTES:
                for block in self._kept:
                    self._map.madvise(mmap.MADV_REMOVE, *block)
                self._kept, self._kept_bytes = set(), 0
        finally:
            self._lock.release()

    def view(self, block: Block, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        return np.ndarray(shape, dtype, self._map, block.offset)


def copy(to: NDArray[Any], source: NDArray[Any]) -> NDArray[Any]:
    """Copies source into the contiguous array to, of the same shape, and returns that."""
    if to.nbytes < 2 * BYTES_PER_THREAD:
        np.copyto(to, source)
        return to
    threads = min(to.nbytes // BYTES_PER_THREAD, MAX_THREADS, len(os.sched_getaffinity(0)))
    pair = (to.reshape(-1), source.reshape(-1)) if source.flags.c_contiguous else (to, source)
    try:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(np.copyto, *(np.array_split(array, threads) for array in pair)))
    except RuntimeError:  # once the main thread has ended, a pool takes no work
        np.copyto(to, source)
    return to
