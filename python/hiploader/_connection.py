"""The server's process, and the threads that write to it and read from it."""

import contextlib
import itertools
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Mapping
from queue import SimpleQueue
from typing import IO, Any, NamedTuple

from ._arguments import Request
from ._memory import SharedMemory, create_memfd
from ._step import Step, parse_step


class LoaderError(RuntimeError):
    """The server could not start, or has ended. Code under test never causes this."""


# An inbox gets the steps of a request and then its number, or else an error.
Inbox = SimpleQueue[Step | int | Exception]


class _Open(NamedTuple):
    request: Request
    inbox: Inbox
    position: int


class Connection:
    """One `loader serve`. Callers only ever wait on a queue, so Ctrl-C cannot leave half a line in a pipe."""

    def __init__(self, command: list[str], show_log: bool) -> None:
        self._owner = os.getpid()
        self._folder = os.getcwd()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed when the server ends
        fd = create_memfd()
        try:
            self._memory: SharedMemory | None = SharedMemory(fd)
            self._process = subprocess.Popen(
                [*command, "--explain", "--mark-ends", f"--shared-memory={fd}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if show_log else self._log,
                pass_fds=[fd],
                start_new_session=True,  # Ctrl-C in a terminal or a notebook must leave it running
            )
        except OSError as error:
            self._log.close()
            raise LoaderError(f"cannot start {command[0]}: {error.strerror}") from error
        finally:
            os.close(fd)
        self._numbers = itertools.count()
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        self._lock = threading.Lock()
        self._open: dict[int, _Open] = {}
        self._ended = ""  # the reason
        self._threads = [
            threading.Thread(target=self._write, args=[self._process.stdin], daemon=True),
            threading.Thread(target=self._read, args=[self._process.stdout], daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def memory(self) -> SharedMemory:
        if os.getpid() != self._owner:
            raise LoaderError("a Loader cannot be used after a fork; make another in this process")
        if (memory := self._memory) is None:
            raise LoaderError(self._ended)
        return memory

    def send(self, keys: Mapping[str, Any], inbox: Inbox, position: int) -> tuple[int, int]:
        """Queues a check. It returns the request's number, and the bytes that it holds."""
        if (folder := os.getcwd()) != self._folder:
            keys = {"folder": folder, **keys}
        number = next(self._numbers)
        request = Request(self.memory(), number, keys)
        with self._lock:
            if self._ended:
                raise LoaderError(self._ended)
            self._open[number] = _Open(request, inbox, position)
            self._lines.put(request.line)
        return number, len(request.line) + request.shared_bytes

    def cancel(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._lines.put(b'{"id": %d, "cancel": true}\n' % number)

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        self._ended = "the Loader is closed"
        self._process.terminate()
        if threading.current_thread() not in self._threads:  # the garbage collector may call this on any thread
            self._threads[-1].join()

    def _write(self, stdin: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), stdin:  # the reader reports the server's end
            while line := self._lines.get():
                stdin.write(line)
                stdin.flush()

    def _read(self, stdout: IO[bytes]) -> None:
        try:
            for line in stdout:
                if line.endswith(b"\n"):  # else the server was killed as it wrote
                    self._deliver(json.loads(line))
        finally:
            stdout.close()
            self._clean_up()

    def _deliver(self, reply: dict[str, Any]) -> None:
        number = reply.pop("id")
        request, inbox, position = self._open[number]
        if reply.get("end"):
            del self._open[number]
            request.release()
            inbox.put(number)
            return
        try:
            inbox.put(parse_step(reply, request.outputs(reply.get("saved", [])), position))
        except MemoryError as error:
            inbox.put(error)

    def _clean_up(self) -> None:
        self._process.terminate()
        self._lines.put(b"")
        code = self._process.wait()
        with self._lock, self._log:
            self._log.seek(0)
            said = self._log.read(4096).decode(errors="replace").strip()
            self._ended = self._ended or f"loader serve ended with code {code}: {said or 'it gave no reason'}"
        self._memory = None
        while self._open:
            self._open.popitem()[1].inbox.put(LoaderError(self._ended))
