"""Installs the package as users do, with no index, and runs it with neither Go nor the checkout."""

import base64
import csv
import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy
import pytest

from build_backend import python_version

ROOT = Path(__file__).parents[2]

USE = """
import hiploader, numpy, sys
assert hiploader.__file__.startswith(sys.prefix)
with hiploader.Loader() as loader:
    print(*loader.run("lazyload"))
    out = hiploader.Out(want=numpy.arange(4, dtype="f"))
    code = "__global__ void count(float* x) { x[threadIdx.x] = threadIdx.x; }"
    print(loader.launch(code=code, kernel="count", grid=1, block=4, args=[out]).raise_for_status().outputs[0])
"""


def run(*words, **options):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    for program in "go", "git", "make", "dpkg-deb":
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    pytest.importorskip("pip")
    pytest.importorskip("tomllib")
    tree = tmp_path / "checkout"
    shutil.copytree(ROOT, tree, symlinks=True, ignore=shutil.ignore_patterns(".git", "bin", "dist", ".tools"))
    return tree


def install_and_use(requirement, checkout):
    # A hidden folder, as .venv is, is closed to code in the sandbox.
    home = checkout.with_name("home")
    environment = home / ".venv"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python, packages = environment / "bin/python", next(environment.glob("lib/python*/site-packages"))
    for path in Path(numpy.__file__).parents[1].glob("numpy*"):
        (packages / path.name).symlink_to(path)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-cache-dir", requirement)
    shutil.rmtree(checkout)

    folders = os.environ["PATH"].split(":")
    folders = [f for f in folders if f == "/usr/bin" or not any(Path(f, name).exists() for name in ("go", "loader"))]
    env = os.environ | {"PATH": ":".join(folders), "HOME": str(home), "PYTHONPATH": ""}
    printed = run(python, "-c", USE, cwd=home, env=env)
    assert "PASS  lazyload/lazyLoad" in printed
    assert printed.endswith("[0. 1. 2. 3.]\n")
    assert "PASS: " in run(environment / "bin/loader", "run", "--plugin", "lazyload", cwd=home, env=env)
    assert (packages / "hiploader/py.typed").exists()


def test_the_wheel(checkout):
    run("make", "dist", "VERSION=1.2.3", f"PYTHON={sys.executable}", cwd=checkout)
    (built,) = checkout.glob("dist/hiploader-1.2.3-py3-none-manylinux*.whl")
    with zipfile.ZipFile(built) as wheel:
        *record, _ = csv.reader(wheel.read("hiploader-1.2.3.dist-info/RECORD").decode().splitlines())
        assert [path for path, _, _ in record] == wheel.namelist()[:-1]
        for path, digest, _ in record:
            assert base64.urlsafe_b64decode(digest[len("sha256=") :] + "=") == hashlib.sha256(wheel.read(path)).digest()
    install_and_use(shutil.copy(built, checkout.parent), checkout)


def test_a_git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]:
        run(*git, *command)
    install_and_use("git+" + checkout.as_uri(), checkout)


@pytest.mark.parametrize(
    ("version", "wanted"),
    [
        ("0.0.0+202701021200.8e0cd83", "0.0.0+202701021200.8e0cd83"),
        ("1.2.3-4-g8E0cd83", "1.2.3+4.g8e0cd83"),
        ("v0.0.0-20270102120000-8e0cd83+dirty", "0.0.0+20270102120000.8e0cd83.dirty"),
        ("(devel)", "0.0.0+devel"),
    ],
)
def test_versions_are_those_that_pip_takes(version, wanted):
    assert python_version(version) == wanted
