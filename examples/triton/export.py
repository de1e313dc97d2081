"""Compiles a Triton softmax for several numbers of warps, and writes each as PTX, with a plugin.toml that judges them.

Usage: python3 export.py FOLDER; loader run FOLDER. It needs an NVIDIA GPU, Triton and PyTorch.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import triton
import triton.language as tl

ROWS, COLUMNS = 4096, 1000
ARGS = [f"f32:{ROWS}x{COLUMNS},fill=normal", f"f32:{ROWS}x{COLUMNS},want=ref", f"{COLUMNS}i32"]


@triton.jit
def softmax(source, result, columns, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    row, inside = tl.program_id(0) * columns + offsets, offsets < columns
    x = tl.load(source + row, mask=inside, other=-float("inf"))
    powers = tl.exp(x - tl.max(x, axis=0))
    tl.store(result + row, powers / tl.sum(powers, axis=0), mask=inside)


def check(**keys: object) -> str:
    return "[[check]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()) + "repeat = 20\n\n"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("plain.cu"), folder)
    text = check(name="plain", source="plain.cu", kernel="softmax", grid=ROWS // 32, block=32, args=ARGS)
    text = text.replace(",want=ref", "")
    for warps in (1, 4, 16):
        compiled = softmax.warmup(torch.float32, torch.float32, COLUMNS, BLOCK=1024, num_warps=warps, grid=(1,))
        ptx, name = compiled.asm["ptx"], f"warps{warps}"
        (folder / f"{name}.ptx").write_text(ptx)
        # Triton adds pointers to scratch memory of its own, which this kernel does not use.
        added = ptx.split(".entry")[1].split(")")[0].count(".param") - len(ARGS)
        text += check(
            name=name,
            source=f"{name}.ptx",
            kernel=compiled.metadata.name,
            grid=ROWS,
            block=32 * compiled.metadata.num_warps,
            shared=compiled.metadata.shared,
            args=ARGS + ["null"] * added,
            reference="plain",
        )
    (folder / "plugin.toml").write_text(text)


if __name__ == "__main__":
    main()
