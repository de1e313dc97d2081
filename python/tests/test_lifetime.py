import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from hiploader import Loader, LoaderError, Out
from kernels import sleeper, small_add


def wait_until(condition):
    deadline = time.monotonic() + 45
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes():
    """Maps each live process to its parent."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        if state != b"Z":
            parents[int(path.name)] = int(parent)
    return parents


def family(pid):
    parents, found = processes(), [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return set(found)


def test_ctrl_c_stops_the_check_and_keeps_the_loader(tmp_path):
    def interrupt():
        wait_until((tmp_path / "mark").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have left it ignored
    with Loader(allow_write=tmp_path, jobs=1, timeout=300) as loader:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            loader.call(**sleeper(tmp_path / "mark"))
        signal.signal(signal.SIGINT, before)
        assert loader.launch(**small_add(1))
    assert (tmp_path / "mark").read_text() == ""


@pytest.mark.parametrize("end", ["closed", "code -9"])
def test_an_end_wakes_the_waiting_threads(tmp_path, end):
    with Loader(allow_write=tmp_path) as loader, ThreadPoolExecutor() as pool:
        waiting = pool.submit(loader.call, **sleeper(tmp_path / "mark"))
        wait_until((tmp_path / "mark").exists)
        server = loader._connection._process
        started = family(server.pid)
        (loader.close if end == "closed" else server.kill)()
        for attempt in waiting.result, loader.run:
            with pytest.raises(LoaderError, match=end):
                attempt()
    wait_until(lambda: not started & processes().keys())


def test_the_server_ends_with_its_parent(tmp_path):
    # This test keeps both pipes open, so only the parent's death can tell the server.
    mark, scratch = tmp_path / "mark", tmp_path / "tmp"
    scratch.mkdir()
    command = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    command += ["loader", "serve", f"--allow-write={tmp_path}"]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as parent:
        print(json.dumps({"id": 1} | sleeper(mark)), file=parent.stdin, flush=True)
        wait_until(mark.exists)
        started = family(parent.pid)
        assert len(started) >= 4
        parent.kill()
        wait_until(lambda: not started & processes().keys())
    assert not list(scratch.iterdir())


def test_a_loader_outlives_the_thread_that_made_it():
    with ThreadPoolExecutor() as pool:
        loader = pool.submit(Loader).result()
    with loader:
        assert loader.launch(**small_add(1))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_thread_that_outlives_the_main_one_can_copy_large_arrays():
    script = """
import threading, hiploader, numpy, kernels
loader, x = hiploader.Loader(), numpy.ones(1 << 22, "i")
def late():
    threading.main_thread().join()
    print(loader.launch(**kernels.copy(x, hiploader.Out(fill=x), 0)).outputs[0].sum())
threading.Thread(target=late).start()
"""
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    assert (
        int(subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": path})) == 1 << 22
    )


def test_a_forked_child_leaves_the_loader_alone(loader):
    if (child := os.fork()) == 0:
        try:
            loader.run()
        except LoaderError:
            loader.close()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert loader.launch(**small_add(1))


def test_nothing_is_left_of_a_loader_that_is_dropped():
    def held():
        gc.collect()
        return len(os.listdir("/proc/self/fd")), Path("/proc/self/maps").read_text().count("hiploader-arrays")

    before = held()
    loader = Loader()
    step, started = loader.launch(**small_add(1)), family(loader._connection._process.pid)
    del loader
    wait_until(lambda: held() == before and not started & processes().keys())
    assert step.outputs[0][0] == 1


def test_shared_memory_is_reused():
    x = np.ones(1 << 14, "f")
    with Loader() as loader:
        steps = loader.map({"args": [x, Out(want=x)]} for _ in range(2000))
        assert sum(step.status == "error" for step in steps) == 2000
        assert len(list(loader.map([{}] * 10, args=[x, Out(want=x)]))) == 10
        assert loader._connection._memory._users.total() == 0
        assert loader._connection._memory._end < 200 * 3 * x.nbytes
