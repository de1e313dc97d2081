"""The baseline: a pool of workers that judge the .cu files of this folder. A worker whose kernel faults is replaced."""

import ctypes
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import cupy
import numpy

WORKERS, REPEAT, FUNCTIONS = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "true"
X, SUMS = numpy.load("x.npy"), numpy.load("sums.npy")


def build(path: Path, x: cupy.ndarray, sums: cupy.ndarray) -> Callable[[], object]:
    if FUNCTIONS:
        with tempfile.TemporaryDirectory() as folder:
            library = f"{folder}/{path.stem}.so"
            arch = f"-arch=sm_{x.device.compute_capability}"  # with native, each nvcc would start CUDA
            subprocess.run(["nvcc", arch, "-shared", "-Xcompiler=-fPIC", "-o", library, path], check=True)
            solve = ctypes.CDLL(library).solve
        return lambda: solve(ctypes.c_void_p(x.data.ptr), ctypes.c_void_p(sums.data.ptr), 1024)
    kernel = cupy.RawKernel(path.read_text(), "sum_rows")
    kernel.compile()
    return lambda: kernel((256,), (256,), (x, sums, numpy.int32(1024)))


def judge(path: Path) -> str:
    x, sums = cupy.asarray(X), cupy.asarray(numpy.full(256, numpy.nan, "f4"))
    try:
        launch = build(path, x, sums)
        launch()
        right = numpy.allclose(sums.get(), SUMS, rtol=1e-3, atol=1e-3)
    except cupy.cuda.compiler.CompileException:
        return "error"
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError):
        return "fault"
    for _ in range(REPEAT):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        launch()
        end.record()
        end.synchronize()
        cupy.cuda.get_elapsed_time(start, end)
    return "pass" if right else "fail"


def work(paths: "SimpleQueue[Path]", results: "SimpleQueue[tuple[str, str]]") -> None:
    while True:
        path = paths.get()
        try:
            status = judge(path)
        except Exception as error:  # or main would wait for ever
            status = repr(error)
        results.put((path.name, status))
        if status == "fault":  # the context is lost
            os._exit(0)


def main() -> None:
    context = multiprocessing.get_context("fork")  # so that no worker imports CuPy again
    paths, results = context.SimpleQueue(), context.SimpleQueue()
    waiting = sorted(Path().glob("*.cu"), reverse=True)
    total = len(waiting)
    for _ in range(min(WORKERS, total)):
        context.Process(target=work, args=(paths, results), daemon=True).start()
        paths.put(waiting.pop())
    verdicts: dict[str, str] = {}
    while len(verdicts) < total:
        name, verdicts[name] = results.get()
        if waiting:
            paths.put(waiting.pop())
            if verdicts[name] == "fault":
                context.Process(target=work, args=(paths, results), daemon=True).start()
    print(json.dumps(verdicts))


main()
