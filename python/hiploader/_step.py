"""The results of checks. Their fields are those of a step in loader's JSON report."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")


@dataclass(frozen=True)
class Fault:
    """The way in which code crashed, hung or broke a rule."""

    kind: str
    signal: str | None = None
    address: str | None = None
    exit_code: int | None = None
    frames: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Mismatch:
    """The first buffer that differs from what was wanted. A number that is complex or not finite is text."""

    arg: int
    count: int
    first: int
    got: float | str
    want: float | str
    max_error: float | str
    where: str = ""


@dataclass(frozen=True)
class Note:
    """Something that is suspect, but decides nothing."""

    kind: str
    message: str


@dataclass(frozen=True)
class Timing:
    """The seconds that n timed runs took."""

    min: float
    median: float
    n: int
    p10: float | None = None
    p90: float | None = None


@dataclass(frozen=True)
class Resources:
    """What a kernel uses of the device, where that is known."""

    registers: int | None = None
    spill_bytes: int | None = None
    shared_bytes: int | None = None
    occupancy: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """The result of one launch, call or test. It is true only if it passed, and prints as `loader` would print it."""

    name: str
    status: Literal["pass", "fail", "error", "fault", "unavailable", "skip"]
    seconds: float
    explanation: str
    outputs: list[NDArray[Any]]
    """What each Out held afterwards, in order. It is empty if the code did not run to its end."""
    index: int
    """The position of its check among those given to map."""
    fields: dict[str, Any]
    """The step as JSON, with the fields that have no attribute here."""
    message: str = ""
    phase: str = ""
    output: str = ""
    hint: str = ""
    returned: int | None = None
    compared: int | None = None
    runs: int | None = None
    passed: int | None = None
    reference: str = ""
    speedup: float | None = None
    fault: Fault | None = None
    mismatch: Mismatch | None = None
    kernel_seconds: Timing | None = None
    resources: Resources | None = None
    notes: list[Note] = field(default_factory=list)

    def raise_for_status(self) -> "Step":
        """Returns this step if it passed, and otherwise raises StepError."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self:
            raise StepError(self)
        return self

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        return self.explanation


class StepError(AssertionError):
    """A step did not pass. The message is its explanation."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self.step = step


def parse_step(reply: dict[str, Any], outputs: list[NDArray[Any]], index: int) -> Step:
    parts = {"fault": Fault, "mismatch": Mismatch, "kernel_seconds": Timing, "resources": Resources}
    values = reply | {name: _build(kind, reply[name]) for name, kind in parts.items() if name in reply}
    notes = [_build(Note, note) for note in reply.get("notes", ())]
    return _build(Step, values | {"notes": notes, "outputs": outputs, "index": index, "fields": reply})


def _build(kind: type[T], values: dict[str, Any]) -> T:
    return kind(**{name: values[name] for name in kind.__annotations__ if name in values})
