"""The package's entry point."""

import os
import weakref
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any, cast

from ._arguments import SharedArrays, with_unit
from ._connection import Connection, Inbox
from ._step import Step

# map keeps this many checks, or this many bytes, ahead of their results. The server reads twice as many lines ahead.
MAX_OPEN = 128
MAX_OPEN_BYTES = 1 << 30

StrPath = str | os.PathLike[str]
Dim = int | str | Sequence[int | str]


class Loader:
    """Runs checks in one `loader serve`, which keeps its devices and processes warm. It is safe from any thread.

    flags are those of that command, with _ for -, as in Loader(backend="cpu", timeout=5, allow_read=["data"]).
    executable is by default the binary in this package, or else the `loader` on PATH.
    """

    def __init__(self, *, executable: StrPath | None = None, **flags: Any) -> None:
        bundled = Path(__file__).with_name("loader")
        command = [os.fspath(executable or (bundled if bundled.exists() else "loader")), "serve"]
        for name, value in flags.items():
            command += _flag_words("--" + name.replace("_", "-"), with_unit(name, value))
        self._connection = Connection(command, show_log="log_level" in flags)
        self._close = weakref.finalize(self, self._connection.close)
        self.run()  # an empty request is answered at once, so a bad flag is an error here

    def launch(
        self,
        source: StrPath | None = None,
        kernel: str | None = None,
        *,
        code: str | None = None,
        grid: Dim,
        block: Dim,
        args: Sequence[Any] = (),
        **keys: Any,
    ) -> Step:
        """Launches a kernel of the file source, or of the text code. keys are any others of a [[check]]."""
        if not kernel:
            raise TypeError("launch needs the name of a kernel")
        return _only(self.run(source=source, code=code, kernel=kernel, grid=grid, block=block, args=args, **keys))

    def call(
        self,
        source: StrPath | Sequence[StrPath] | None = None,
        symbol: str | None = None,
        *,
        code: str | None = None,
        args: Sequence[Any] | None = None,
        **keys: Any,
    ) -> Step:
        """Calls a function of a library, of source files or of the text code. keys are any others of a [[check]]."""
        return _only(self.run(source=source, code=code, symbol=symbol, args=args, **keys))

    def run(self, plugin: StrPath | None = None, **keys: Any) -> list[Step]:
        """Returns all the steps of a plugin, or of a check that may have several, such as a sweep."""
        return list(self.map([{"plugin": plugin, **keys}]))

    def map(self, checks: Iterable[Mapping[str, Any]], **defaults: Any) -> Generator[Step, None, None]:
        """Runs many checks at once, and yields their steps as they end. Step.index tells whose each is.

        A check is a dict of keys, which add to the defaults. checks is read only a little ahead, so it may
        be endless. If the loop is left early, the checks that are under way are stopped.
        """
        steps = self._map(checks, defaults)
        next(steps)  # the caller may change the defaults' arrays before it asks for a step
        return cast(Generator[Step, None, None], steps)

    def _map(self, checks: Iterable[Mapping[str, Any]], defaults: dict[str, Any]) -> Generator[Step | None, None, None]:
        """Yields None once it has copied the arrays of defaults, and then the steps."""
        inbox: Inbox = SimpleQueue()
        waiting = enumerate(checks)
        held: dict[int, int] = {}  # the bytes of each open request
        more, held_bytes = True, 0
        common = SharedArrays(self._connection.memory())
        try:
            defaults = common.share_inputs(defaults)
            yield None
            while more or held:
                if more and inbox.empty() and len(held) < MAX_OPEN and held_bytes < MAX_OPEN_BYTES:
                    if item := next(waiting, None):
                        index, check = item
                        number, size = self._connection.send({**defaults, **check}, inbox, index)
                        held[number], held_bytes = size, held_bytes + size
                    more = item is not None
                    continue
                message = inbox.get()
                if isinstance(message, Exception):
                    raise message
                if isinstance(message, int):
                    held_bytes -= held.pop(message)
                else:
                    yield message
        finally:
            self._connection.cancel(held)
            common.release()

    def close(self) -> None:
        """Stops what is running, and ends the server and all its processes."""
        self._close()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _flag_words(flag: str, value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, bool):
        value = str(value).lower()
    if isinstance(value, Mapping):
        value = [f"{name}={setting}" for name, setting in value.items()]
    return [f"{flag}={item}" for item in (value if isinstance(value, list | tuple) else [value])]


def _only(steps: list[Step]) -> Step:
    if len(steps) != 1:
        raise ValueError(f"the check has {len(steps)} steps; use run or map, which return them all")
    return steps[0]
