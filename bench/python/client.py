"""Times the Python package, warm, beside `loader run` and CuPy. It verifies every verdict."""

import argparse
import importlib.util
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from hiploader import Loader, Out

SOURCE = """extern "C" __global__ void scale(const float* x, float* y, float by, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = x[i] * by;
}
"""
BY = 1.7


def arrays(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The wanted values are rounded otherwise than the kernel's, as a reference's are."""
    x = np.random.default_rng(0).standard_normal(min(count, 1_000_003), "f")
    return np.resize(x, count), np.resize((x.astype("d") * BY).astype("f"), count)


def check(x: np.ndarray, want: np.ndarray) -> dict:
    grid = min(x.size // 256, 1024)
    return {"code": SOURCE, "kernel": "scale", "grid": grid, "block": 256, "args": [x, Out(want=want), BY, x.size]}


def median(runs: int, work: Callable[[], object]) -> float:
    """Returns milliseconds. The first run only warms up."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        assert work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


def row(*cells: str) -> None:
    print("{:<24}{:<13}{:<42}{:<8}{}".format(*cells), flush=True)


def cupy_checks(x: np.ndarray, want: np.ndarray) -> dict[str, Callable[[], object]]:
    """Each also ends with the output in a new NumPy array, as a Step does."""
    import cupy

    kernel = cupy.RawKernel(SOURCE, "scale")

    def launch() -> cupy.ndarray:
        y = cupy.empty(x.size, "f")
        kernel((check(x, want)["grid"],), (256,), (cupy.asarray(x), y, np.float32(BY), np.int32(x.size)))
        return y

    def on_device() -> bool:
        y = launch()
        return y.get().size == x.size and bool(cupy.allclose(y, cupy.asarray(want)))

    return {"CuPy, cupy.allclose": on_device, "CuPy, numpy.allclose": lambda: np.allclose(launch().get(), want)}


def one_check(loader: Loader, name: str, count: int, runs: int, with_cupy: bool, target: str) -> None:
    x, want = arrays(count)
    ours = median(runs, lambda: loader.launch(**check(x, want)).raise_for_status().outputs[0].size == count)
    if not with_cupy:
        return row(name, f"{ours:.2f} ms", "none: it needs CuPy and a GPU", "", target)
    for baseline, work in cupy_checks(x, want).items():
        theirs = median(runs, work)
        row(name, f"{ours:.2f} ms", f"{theirs:.2f} ms: {baseline}", f"{theirs / ours:.2f}x", target)


def steady_rate(verdicts: Iterable[object], count: int) -> float:
    """Returns checks a second over the last half, by when a GPU's processes have started."""
    times = [time.perf_counter() for passed in verdicts if passed]
    assert len(times) == count
    return (count - 1 - count // 2) / (times[-1] - times[count // 2])


def many_checks(loader: Loader, executable: str, count: int) -> None:
    """`loader run` gets the same checks from files, and returns no outputs."""
    x, want = arrays(1024)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", x)
        np.save(f"{folder}/want.npy", want)
        Path(folder, "scale.cu").write_text(SOURCE)
        defaults = "[defaults]\nsource = 'scale.cu'\nkernel = 'scale'\ngrid = 4\nblock = 256\n"
        defaults += f"args = ['x.npy', 'f32:1024,want=want.npy', {BY}, 1024]\n"
        Path(folder, "plugin.toml").write_text(defaults + "".join(f"[[check]]\nname = '{i}'\n" for i in range(count)))
        with subprocess.Popen([executable, "run", "--plugin", folder], stdout=subprocess.PIPE) as run:
            theirs = steady_rate((line.startswith(b"PASS ") for line in run.stdout or ()), count)
    ours = steady_rate(loader.map([check(x, want)] * count), count)
    row(f"map of {count:,}", f"{ours:.0f}/s", f"{theirs:.0f}/s: loader run", f"{ours / theirs:.2f}x", "0.8x")


def soak(loader: Loader, count: int) -> None:
    def usage(pid: int) -> str:
        resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return f"{resident >> 20} MiB, {len(os.listdir(f'/proc/{pid}/fd'))} descriptors"

    x, want = arrays(1024)
    for done in range(count // 10, count + 1, count // 10):
        assert all(loader.map(check(x + i, want + i * BY) | {"atol": 1e-2} for i in range(count // 10)))
        server = loader._connection._process.pid
        print(f"{done:>7} checks: Python {usage(os.getpid())}; server {usage(server)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loader", default="bin/loader", help="the binary to time")
    parser.add_argument("-n", type=int, default=4000, help="checks for map")
    parser.add_argument("--soak", type=int, metavar="N", help="instead, show memory and descriptors over N checks")
    options = parser.parse_args()
    with Loader(executable=options.loader) as loader:
        if options.soak:
            return soak(loader, options.soak)
        device = loader.launch(**check(*arrays(1024))).raise_for_status().fields["device"]
        with_cupy = device["backend"] == "nvidia" and importlib.util.find_spec("cupy") is not None
        print("From Python, on", device["name"])
        row("work", "ours", "baseline", "ratio", "target on a GPU")
        one_check(loader, "a small check", 1024, 201, with_cupy, "under 5 ms")
        one_check(loader, "256 MiB in and out", 1 << 26, 3, with_cupy, "1x")
        many_checks(loader, options.loader, options.n)


if __name__ == "__main__":
    main()
