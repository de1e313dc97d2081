"""Times kernels with Triton's do_bench. Usage: baseline.py SOURCE KERNEL:BYTES... Prints each median in seconds."""

import sys
from functools import partial
from pathlib import Path

import cupy
import torch
from triton.testing import do_bench

THREADS = 256


def main() -> None:
    module = cupy.RawModule(code=Path(sys.argv[1]).read_text())
    for row in sys.argv[2:]:
        name, size = row.split(":")
        buffers = [torch.full((int(size) // 4,), 2.0, device="cuda") for _ in range(2 if int(size) else 0)]
        blocks = max(1, int(size) // 16 // THREADS)
        addresses = tuple(cupy.uint64(buffer.data_ptr()) for buffer in buffers)
        launch = partial(module.get_function(name), (blocks,), (THREADS,), addresses)
        print(do_bench(launch, return_mode="median") / 1e3)


if __name__ == "__main__":
    main()
