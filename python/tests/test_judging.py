"""Functions with arguments, references, sweeps and findings."""

import numpy as np
import pytest

from hiploader import Host, Out

X = np.linspace(0.1, 1, 256, dtype="f")

SCALE = """
__global__ void scale(const float* x, float* y) { int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = %s; }
"""
SOLVE = SCALE % "2 * x[i]" + "void solve(const float* x, float* y, int n) { scale<<<n / 64, 64>>>(x, y); }"
PLAIN = "void twice(const float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }"


def scale(formula, **keys):
    args = [X, Out(X.shape, want="ref")]
    return {"code": SCALE % formula, "kernel": "scale", "grid": 4, "block": 64, "args": args} | keys


def test_a_function_gets_device_or_ordinary_memory(loader):
    step = loader.call(code=SOLVE, symbol="solve", args=[X, Out(want=2 * X), X.size]).raise_for_status()
    np.testing.assert_array_equal(step.outputs[0], 2 * X, strict=True)

    plain = {"code": PLAIN, "filename": "plain.c", "symbol": "twice"}
    step = loader.call(**plain, args=[Host(X), Host(Out(want=3 * X)), X.size])
    assert (step.status, step.outputs[0].tolist()) == ("fail", (2 * X).tolist())
    assert loader.call(**plain, args=[Host(X), Host(Out(X.size - 1)), X.size]).fault.kind == "out-of-bounds"


def test_a_file_as_the_reference(loader, tmp_path):
    (reference := tmp_path / "plain.cu").write_text(SCALE % "2 * x[i]")
    steps = loader.map(map(scale, ["x[i] + x[i]", "3 * x[i]"]), reference=reference, repeat=3)
    right, wrong = sorted(steps, key=lambda step: step.index)
    assert right.raise_for_status().speedup > 0
    assert (right.reference, right.outputs[0].tolist()) == (str(reference), (2 * X).tolist())
    assert (wrong.status, wrong.mismatch.where) == ("fail", "everywhere")


@pytest.mark.parametrize(
    "reference",
    [
        {"code": SCALE % "2 * x[i]"},
        {"code": PLAIN, "filename": "plain.c", "symbol": "twice", "args": [Host(X), Host(Out(X.size)), X.size]},
    ],
    ids=["kernel", "function"],
)
def test_keys_as_the_reference(loader, reference):
    assert loader.launch(**scale("x[i] + x[i]"), reference=reference).raise_for_status().reference == "reference"
    step = loader.launch(**scale("3 * x[i]"), reference=reference)
    assert (step.status, step.outputs[0].tolist()) == ("fail", (3 * X).tolist())


def test_a_missing_or_broken_reference_is_an_error(loader):
    assert "needs a reference" in loader.launch(**scale("x[i]")).message
    assert "reference: " in loader.launch(**scale("x[i]"), reference={"cod": ""}).message
    assert "did not pass" in loader.launch(**scale("x[i]"), reference={"code": "oops"}).message


def test_a_sweep(loader):
    check = scale("2 * x[i]", grid="{(255+N)/N}", block="{N}", args=[X, Out(want=2 * X)])
    steps = loader.run(**check, sweep={"N": [64, 2048]})
    assert {step.name: step.status for step in steps} == {"scale[N=64]": "pass", "scale[N=2048]": "skip"}
    assert [step.status for step in loader.run(**check, sweep={"N": [2048]})] == ["skip", "error"]


def test_a_check_that_is_run_several_times(loader):
    step = loader.launch(**scale("x[i]", args=[X, Out(want=X)]), runs=3).raise_for_status()
    assert (step.runs, step.passed, step.outputs[0].tolist()) == (3, 3, X.tolist())


def test_findings_and_notes(loader):
    step = loader.launch(**scale("x[i + 1]", args=[X, Out(X.shape)]))
    assert (step.fault.kind, step.outputs) == ("out-of-bounds", [])
    assert "code.cu:2" in step.message

    leaky = "void leak() { void* p; cudaMalloc(&p, 64); }"
    step = loader.call(code=leaky, symbol="leak", backend="cpu", returns="void").raise_for_status()
    assert [note.kind for note in step.notes] == ["leak"]
    assert step.notes[0].message in repr(step)


def test_a_program(loader):
    (step,) = loader.run(program="/bin/sh", args=["-c", "echo 7; exit 3"], expect=3)
    assert (step.raise_for_status().returned, step.output.strip()) == (3, "7")
