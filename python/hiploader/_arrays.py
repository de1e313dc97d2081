"""Reads the arrays of NumPy, PyTorch, CuPy and other libraries, without importing any but NumPy."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._memory import Block

# NumPy lacks these types, so their bits travel as integers of this type.
_BITS = {"bf16": "int16", "f8e4m3": "uint8", "f8e5m2": "uint8"}
# loader's name for each type, by the name that NumPy and PyTorch give it.
_NAMES = (
    {"bool": "bool", "bfloat16": "bf16", "complex64": "c64", "complex128": "c128"}
    | {"float8_e4m3fn": "f8e4m3", "float8_e5m2": "f8e5m2"}
    | {f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
    | {f"float{bits}": f"f{bits}" for bits in (16, 32, 64)}
)
STORAGE = {name: np.dtype(_BITS.get(name, dtype)) for dtype, name in _NAMES.items()}

_DLPACK_CPU = 1


class Array(NamedTuple):
    """An array in ordinary memory, and loader's name for its type."""

    values: NDArray[Any]
    type: str
    block: Block | None = None
    """Where the values lie in shared memory, if they do."""


def type_name(dtype: Any) -> str:
    """Returns loader's name for a dtype of NumPy or PyTorch, or for that name itself."""
    if isinstance(dtype, str) and dtype in STORAGE:
        if dtype in ("i8", "u8"):
            wide = np.dtype(dtype).name
            raise TypeError(f'"{dtype}" is {STORAGE[dtype]} to loader but {wide} to NumPy; write one of those names')
        return dtype
    name = _NAMES.get(str(dtype).removeprefix("torch.")) or _NAMES.get(np.dtype(dtype).name)
    if name is None:
        raise TypeError(f"no kernel has the type {dtype}; convert the array to one of {', '.join(_NAMES)}")
    return name


def to_host(value: Any) -> Array:
    """Returns value's elements, which it copies only if they are on a GPU."""
    if isinstance(value, Array):
        return value
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(value, torch.Tensor):
        # DLPack refuses a tensor that has a gradient or a pending conjugation, and NumPy one of a type that it lacks.
        name, value = type_name(value.dtype), value.detach().resolve_conj().resolve_neg().cpu()
        return Array(np.from_dlpack(value.view(getattr(torch, _BITS[name])) if name in _BITS else value), name)
    if cupy and isinstance(value, cupy.ndarray):  # before version 14, its DLPack cannot copy to the CPU
        value = value.get()
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if value.__dlpack_device__()[0] != _DLPACK_CPU:
            value = np.from_dlpack(_OnCPU(value))
        elif not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
    if (masked := sys.modules.get("numpy.ma")) and masked.is_masked(value):
        raise TypeError("a buffer has no mask; give the masked elements a value with filled()")
    values = np.asarray(value)
    name = type_name(values.dtype)
    return Array(values.view(STORAGE[name]) if name in _BITS else values, name)


class _OnCPU:
    """Asks an array on a GPU for a copy in ordinary memory, which NumPy itself can do only from version 2.1."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options | {"dl_device": (_DLPACK_CPU, 0), "copy": True})

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0


def widen(values: NDArray[Any], name: str) -> NDArray[Any]:
    """Turns the bits of a type that NumPy lacks into float32, which holds each such number exactly."""
    if name == "bf16":
        bits = values.astype(np.int32)
        bits <<= 16
        return bits.view(np.float32)
    if name not in _BITS:
        return values
    codes = np.arange(256, dtype=np.uint16)
    if name == "f8e5m2":  # the upper byte of a float16
        numbers = (codes << 8).view(np.float16)
    else:  # a float16 with one exponent bit fewer, and so a bias that is 8 lower
        numbers = (codes >> 7 << 15 | codes % 128 << 7).view(np.float16) * 256
        numbers[[0x7F, 0xFF]] = np.nan
    with np.errstate(invalid="ignore"):  # some are signalling NaNs
        return np.asarray(numbers.astype(np.float32)[values])
