import itertools
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hiploader import Loader, LoaderError, Out, StepError
from kernels import SOURCE, add, small_add


def test_a_launch_returns_its_outputs(loader):
    a, b = np.random.default_rng(1).random((2, 10, 100), "f")
    step = loader.launch(**add(a, b), repeat=3).raise_for_status()
    loader.launch(**add(b, b))  # reuses the shared memory
    np.testing.assert_array_equal(step.outputs[0], a + b, strict=True)
    assert (step.compared, step.kernel_seconds.n, step.fault) == (1000, 3, None)


def test_a_wrong_result_raises_with_its_explanation(loader):
    a = np.ones((4, 5), "f")
    want = a + a
    want[2, 3] = 7
    step = loader.launch(**add(a, a, want))
    assert not step
    assert (step.status, step.mismatch.first, step.mismatch.got, step.outputs[0][2, 3]) == ("fail", 13, 2, 2)
    with pytest.raises(StepError, match=r"(?s)^FAIL +add .*\[2, 3\]: got 2, want 7.*tolerance") as raised:
        step.raise_for_status()
    assert "shm:" not in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).step.mismatch == step.mismatch


def test_broken_code_is_a_step_and_not_an_exception(loader):
    step = loader.launch(code="__global__ void k() { oops; }", kernel="k", grid=1, block=1)
    assert (step.status, step.phase) == ("error", "compile")
    assert "oops" in repr(step)

    step = loader.launch(code=SOURCE, kernel="add", grid=1, block=1, args=[None, None, Out(1), 1])
    assert (step.status, step.outputs) == ("fault", [])

    step = loader.call(code="int f(void) { return *(volatile int*)0; }", filename="f.c", symbol="f")
    assert (step.fault.kind, step.fault.signal) == ("crash", "SIGSEGV")

    assert 'did you mean "timeout"' in loader.launch(**small_add(1), timeot=1).message
    assert "longer than" in loader.call(code=" " * (17 << 20)).message
    assert loader.launch(**small_add(1))


def test_scalars_arrive_exactly(loader):
    pair = np.array([3, 4], "i").tobytes()
    args = [Out(6, float), 2**64 - 1, np.float32(0.1), 1e-300, True, pair, None]
    step = loader.launch(code=SOURCE, kernel="scalars", grid=np.int64(1), block=(1, 1), args=args, timeout=30)
    assert step.raise_for_status().outputs[0].tolist() == [615, float(np.float32(0.1)), 1e-300, 1, 4, 1]


def test_files_and_plugins(loader, tmp_path):
    source = tmp_path / "a, b é.c"
    source.write_text("int answer(void) { return 42; }")
    assert loader.call(source, "answer", expect=42).raise_for_status().returned == 42

    (tmp_path / "plugin.toml").write_text(
        f"[defaults]\nsource = '{source.name}'\nsymbol = 'answer'\n"
        "[[check]]\nname = 'right'\nexpect = 42\n[[check]]\nname = 'wrong'\n",
        encoding="utf-8",
    )
    assert {step.name: step.status for step in loader.run(tmp_path)} == {"right": "pass", "wrong": "fail"}
    assert [step.status for step in loader.run("absent")] == ["error"]


def test_map_tells_whose_each_step_is(loader):
    checks = [small_add(i) | ({"kernel": "absent"} if i == 5 else {}) for i in range(20)]
    steps = sorted(loader.map(checks, name="mine"), key=lambda step: step.index)
    assert [step.index for step in steps if not step] == [5]
    assert [step.outputs[0][0] for step in steps if step] == [i for i in range(20) if i != 5]
    assert {step.name for step in steps} == {"mine"}


def test_map_copies_the_arrays_of_its_keywords_once(loader):
    check = small_add(1)

    def checks():
        for i in range(6):
            yield {}
            check["args"][0][:] = 0
            assert loader.launch(**small_add(i))  # would reuse blocks that were freed too early

    assert [step.raise_for_status().outputs[0][0] for step in loader.map(checks(), **check)] == [1] * 6


def test_map_copies_its_keywords_when_it_is_called(loader):
    x, table = np.ones(1, "f"), np.ones(1, "f")
    code = "__device__ float table[1]; __global__ void sum(const float* x, float* y) { *y = *x + *table; }"
    keys = {"code": code, "kernel": "sum", "grid": 1, "block": 1}
    steps = loader.map([{}, {}], **keys, args=[x, Out(1, want=2)], set={"table": table})
    x[0], table[0] = 5, 7
    assert [step.raise_for_status().outputs[0][0] for step in steps] == [2, 2]


def test_numbers_among_the_keys(loader):
    assert loader.launch(**small_add(1), timeout=np.int64(60))
    with pytest.raises(TypeError, match="atol must be finite"):
        loader.launch(**small_add(1), atol=np.nan)


def test_a_flag_that_is_false_is_not_dropped():
    with pytest.raises(LoaderError, match="--sanitize"):
        Loader(sanitize=False)
    for value in False, True:
        Loader(allow_net=value).close()


def test_paths_follow_the_working_folder(loader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ok.h").write_text("#define OK 0")
    (tmp_path / "f.c").write_text('#include "ok.h"\nint f(void) { return OK; }')
    (tmp_path / "plugin.toml").write_text("[[check]]\nsource = 'f.c'\nsymbol = 'f'")
    assert loader.call("f.c", "f").raise_for_status()
    assert loader.call(code=(tmp_path / "f.c").read_text(), filename="g.c", symbol="f").raise_for_status()
    assert [step.status for step in loader.run(".") + loader.run("lazyload", filter="lazyLoad")] == ["pass"] * 2


def test_map_reads_only_a_little_ahead(loader):
    numbers = itertools.count()
    assert all(itertools.islice(loader.map(small_add(i) for i in numbers), 5))
    assert next(numbers) < 200
    assert loader.launch(**small_add(1))


def test_threads_get_their_own_results(loader):
    with ThreadPoolExecutor(8) as pool:
        steps = list(pool.map(lambda i: loader.launch(**small_add(i)), range(32)))
    assert [step.raise_for_status().outputs[0][0] for step in steps] == list(range(32))


def test_a_loader_that_cannot_start_says_why():
    with pytest.raises(LoaderError, match="--backend must be one of"):
        Loader(backend="tpu")
    with pytest.raises(LoaderError, match="cannot start /absent"):
        Loader(executable="/absent")


# Lists what the code has of the shared memory by itself, and what it can open of its client's and its server's.
SEEKER = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int seek(void) {
  char path[99], text[999];
  for (FILE* maps = fopen("/proc/self/maps", "r"); fgets(text, sizeof text, maps);)
    if (strstr(text, "hiploader-arrays")) puts(text);
  const char* processes[] = {"self", getenv("CLIENT"), getenv("SERVER")};
  for (int i = 0; i < 3; i++) {
    sprintf(path, "/proc/%s/mem", processes[i]);
    if (i > 0 && open(path, O_RDONLY) >= 0) puts(path);
    for (int fd = 0; fd < 100; fd++) {
      sprintf(path, "/proc/%s/fd/%d", processes[i], fd);
      memset(text, 0, sizeof text);
      if (readlink(path, text, 99) > 0 && strstr(text, "hiploader-arrays")) puts(path);
      if (i > 0 && (open(path, O_RDONLY | O_NONBLOCK) >= 0 || open(path, O_RDWR | O_NONBLOCK) >= 0)) puts(path);
    }
  }
  return 0;
}
"""


def test_code_cannot_reach_the_shared_memory(loader):
    env = {"CLIENT": os.getpid(), "SERVER": loader._connection._process.pid}
    assert loader.call(code=SEEKER, filename="seek.c", symbol="seek", env=env).raise_for_status().output == ""
