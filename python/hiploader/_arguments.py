"""Turns the keys of a check, with their Python values, into a request for the server."""

import json
import math
import numbers
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import STORAGE, Array, to_host, type_name, widen
from ._memory import Block, SharedMemory, copy


@dataclass(frozen=True, eq=False)
class Out:
    """A buffer that the code writes. It comes back in Step.outputs.

    Its shape and dtype are by default those of fill or else of want, and failing that its dtype is float32.
    """

    shape: int | Sequence[int] | None = None
    dtype: Any = None
    _: KW_ONLY
    want: Any = None
    """What it must hold afterwards: an array, a number, or "ref" for the reference's result."""
    fill: Any = None
    """What it holds at first: an array, a number, "iota", "random" or "normal". By default, poison."""
    partial: bool = False
    """Whether the code may leave elements unwritten."""


@dataclass(frozen=True, eq=False)
class Host:
    """An array or an Out that a called function gets in ordinary memory, not the device's."""

    buffer: Any


_SCALARS = (str, int, float, complex, np.generic, bytes, os.PathLike)


class SharedArrays:
    """Arrays in shared memory, which stay there until release."""

    def __init__(self, memory: SharedMemory) -> None:
        self.shared_bytes = 0
        self._blocks: list[Block] = []
        self._memory = memory

    def release(self) -> None:
        self._memory.free(self._blocks)

    def share_inputs(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """Returns keys whose arrays are shared already, so that many requests need no copy of their own."""
        return _convert_arguments(keys, self._share_input, self.share_inputs)

    def _share_input(self, value: Any) -> Any:
        match value:
            case Out():
                return replace(value, fill=self._share_input(value.fill), want=self._share_input(value.want))
            case Host():
                return Host(self._share_input(value.buffer))
        return value if value is None or isinstance(value, _SCALARS) else self._share(to_host(value))

    def _share(self, array: Array) -> Array:
        if array.block is not None:
            self._memory.retain(array.block)
            self._blocks.append(array.block)
            return array
        shared = self._allocate(array.type, array.values.shape)
        copy(shared.values, array.values)
        return shared

    def _allocate(self, name: str, shape: tuple[int, ...]) -> Array:
        block = self._memory.allocate(math.prod(shape) * STORAGE[name].itemsize)
        self._blocks.append(block)
        self.shared_bytes += block.size
        return Array(self._memory.view(block, shape, STORAGE[name]), name, block)


class Request(SharedArrays):
    """One line for the server, and the shared memory that holds its arrays until it has been answered."""

    def __init__(self, memory: SharedMemory, number: int, keys: Mapping[str, Any]) -> None:
        super().__init__(memory)
        self._outputs: list[Array] = []
        try:
            # The id comes first, so that the server finds it even in a line that is too long.
            self.line = json.dumps({"id": number} | self._keys(keys), default=_plain).encode() + b"\n"
        except BaseException:
            self.release()
            raise

    def outputs(self, saved: list[str]) -> list[NDArray[Any]]:
        """Copies out the arrays that the server has saved."""
        shared = (array for array in self._outputs if _name(array) in saved)
        return [widen(copy(np.empty_like(values), values), name) for values, name, _ in shared]

    def _keys(self, given: Mapping[str, Any]) -> dict[str, Any]:
        keys = {key: with_unit(key, value) for key, value in given.items() if value is not None}
        if reserved := keys.keys() & {"id", "cancel"}:
            raise TypeError(f"{reserved.pop()} is no key of a check; tell checks apart by name, or by Step.index")
        for key, value in keys.items():
            if isinstance(value, float | np.floating) and not math.isfinite(value):
                raise TypeError(f"{key} must be finite, not {value}")
        return _convert_arguments(keys, self._argument, self._keys)

    def _argument(self, value: Any) -> str:
        """Spells a value as `loader launch --arg` takes it."""
        match value:
            case None:
                return "null"
            case Out():
                return self._output(value)
            case Host():
                return self._argument(value.buffer) + ",host"
            case bool() | np.bool_():
                return "true" if value else "false"
            case str() | os.PathLike():
                return os.fsdecode(value)
            case bytes() | np.void():
                return "hex:" + (value if isinstance(value, bytes) else value.tobytes()).hex()
            case np.generic():
                return self._argument(value.item()) + type_name(value.dtype)
            case int():
                return str(int(value))
            case float() | complex():
                return repr(value).strip("()")
        return _name(self._share(to_host(value)))

    def _output(self, out: Out) -> str:
        fill, want = (v if v is None or isinstance(v, _SCALARS) else to_host(v) for v in (out.fill, out.want))
        model = next((v for v in (fill, want) if isinstance(v, Array)), None)
        if model is None and out.shape is None and isinstance(want, np.generic):  # as NumPy's reductions return
            model = to_host(want)
        if out.shape is not None:
            shape = _extents(out.shape)
        elif model:
            shape = model.values.shape
        else:
            raise TypeError("Out needs a shape, or an array as its want or fill")
        if min(shape, default=0) < 0:
            raise ValueError(f"the shape {shape} has a negative extent")
        name = type_name(out.dtype) if out.dtype is not None else model.type if model else "f32"

        if not isinstance(fill, Array):
            fields = [_spell(name, shape)] + ([] if fill is None else ["fill=" + self._argument(fill)])
        elif (fill.type, fill.values.shape) == (name, shape):
            fields = [self._argument(fill)]
        else:
            raise TypeError(f"fill is {_spell(fill.type, fill.values.shape)}, but the Out is {_spell(name, shape)}")
        if want is not None:
            fields.append("want=" + self._argument(want))
        self._outputs.append(saved := self._allocate(name, shape))
        return ",".join([*fields, "save=" + _name(saved)] + ["partial"] * out.partial)


def _convert_arguments(
    given: Mapping[str, Any], argument: Callable[[Any], Any], reference: Callable[[Mapping[str, Any]], Any]
) -> dict[str, Any]:
    """Converts the values of the keys that may hold arrays."""
    keys = dict(given)
    if keys.get("args") is not None:
        if not isinstance(keys["args"], list | tuple):
            raise TypeError("args must be a list")
        keys["args"] = [argument(value) for value in keys["args"]]
    if isinstance(keys.get("set"), Mapping):
        keys["set"] = {name: argument(value) for name, value in keys["set"].items()}
    if isinstance(keys.get("reference"), Mapping):
        keys["reference"] = reference(keys["reference"])
    return keys


def _extents(shape: Any) -> tuple[int, ...]:
    # An array of small integers would pass for a shape.
    if isinstance(shape, Sequence):
        return tuple(map(operator.index, shape))
    if getattr(shape, "ndim", 0):
        raise TypeError("the first argument of Out is a shape; give an array as its want or fill")
    return (operator.index(shape),)


def with_unit(key: str, value: Any) -> Any:
    """Takes a number for a time limit as seconds."""
    return f"{float(value):f}s" if key.endswith("timeout") and isinstance(value, numbers.Real) else value


def _name(shared: Array) -> str:
    assert shared.block is not None
    return f"shm:{shared.block.offset}:{_spell(shared.type, shared.values.shape)}"


def _spell(name: str, shape: tuple[int, ...]) -> str:
    return f"{name}:{'x'.join(map(str, shape or (1,)))}"


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a {type(value).__name__} cannot be the value of a key")
