"""Times CuPy on the benchmark's rows. Usage: peers.py CUBIN. Prints "cupy row microseconds" lines."""

import statistics
import sys
import time
from collections.abc import Callable

import cupy
import numpy

wait = cupy.cuda.Stream.null.synchronize


def report(row: str, runs: int, per: int, work: Callable[[], object]) -> None:
    times = []
    work()
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1e6)
    print("cupy", row, statistics.median(times) / per)


def launches(module: cupy.RawModule) -> None:
    fold, x, by = module.get_function("fold0"), cupy.zeros(1, "I"), numpy.uint32(1)

    def burst(count: int) -> None:
        for _ in range(count):
            fold((1,), (32,), (x, by))
        wait()

    report("launch-wait", 5001, 1, lambda: burst(1))
    report("stream", 3, 20000, lambda: burst(20000))
    report("loop", 101, 1, lambda: burst(100))


def copy(size: str, count: int, runs: int) -> None:
    source, back, buffer = numpy.full(count, 7, "B"), numpy.zeros(count, "B"), cupy.empty(count, "B")
    report(f"upload-{size}", runs, 1, lambda: (buffer.set(source), wait()))
    report(f"download-{size}", runs, 1, lambda: buffer.get(out=back))
    assert numpy.array_equal(source, back)


def vector_add(module: cupy.RawModule) -> None:
    kernel, a = module.get_function("vector_add"), numpy.arange(1_000_000, dtype="f") + numpy.float32(1.618)
    b, c = a.copy(), numpy.zeros_like(a)

    def whole() -> None:
        out = cupy.empty(a.size, "f")
        kernel((512,), (256,), (out, cupy.asarray(a), cupy.asarray(b), numpy.uint64(a.size)))
        out.get(out=c)

    report("vector-add", 51, 1, whole)
    assert numpy.array_equal(c, a + b)


def main() -> None:
    module = cupy.RawModule(path=sys.argv[1])
    launches(module)
    copy("4KiB", 4 << 10, 2001)
    copy("4MiB", 4 << 20, 101)
    copy("256MiB", 256 << 20, 5)
    report("alloc", 201, 1, lambda: cupy.cuda.alloc(1 << 20))
    vector_add(module)


if __name__ == "__main__":
    main()
