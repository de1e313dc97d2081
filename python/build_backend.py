"""Builds the wheel, which holds the package and the loader binary.

pip calls build_wheel. `make dist` runs this file: build_backend.py BINARY GOARCH VERSION FOLDER.
It is written with the standard library, so that an install needs no package index.
"""

import base64
import hashlib
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

HERE = Path(__file__).resolve().parent
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}

# pip points the first line at its Python. The script imports nothing of the package, which would load NumPy.
COMMAND = b"""#!python
import importlib.util, os, signal, sys

for ignored in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(importlib.util.find_spec("hiploader").origin), "loader"), sys.argv)
"""


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if not shutil.which("go"):
        sys.exit("building hiploader needs Go; install that, or the wheel that `make dist` makes")
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "loader")
        build = ["go", "build", "-ldflags=-s -w", "-o", str(binary), "./cmd/loader"]
        subprocess.run(build, cwd=HERE.parent, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        _, version, platform = subprocess.check_output([binary, "--version"], text=True).split()
        return write_wheel(binary, platform.removeprefix("linux/"), version, Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sys.exit("hiploader has no source distribution; install it from its repository, or build a wheel")


def python_version(version: str) -> str:
    """Keeps the leading numbers of a version from git or Go, and makes the rest its local part."""
    public = re.match(r"v?(\d+(?:\.\d+)*)", version)
    local = ".".join(re.findall(r"[a-z0-9]+", version[public.end() if public else 0 :].lower()))
    return (public[1] if public else "0.0.0") + (local and "+" + local)


def write_wheel(binary: Path, arch: str, version: str, folder: Path) -> str:
    project = tomllib.loads((HERE / "pyproject.toml").read_text())["project"]
    version, tag = python_version(version), f"py3-none-manylinux_2_27_{MACHINES[arch]}"
    release = f"{project['name']}-{version}"
    metadata = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {dependency}" for dependency in project["dependencies"]),
    ]
    programs = {"hiploader/loader": binary.read_bytes(), f"{release}.data/scripts/loader": COMMAND}
    files = {f"hiploader/{path.name}": path.read_bytes() for path in sorted(HERE.glob("hiploader/*.*"))} | programs
    files[f"{release}.dist-info/LICENSE"] = (HERE.parent / "LICENSE").read_bytes()
    files[f"{release}.dist-info/METADATA"] = lines(*metadata)
    files[f"{release}.dist-info/WHEEL"] = lines(
        "Wheel-Version: 1.0", "Generator: hiploader", "Root-Is-Purelib: false", f"Tag: {tag}"
    )
    record = f"{release}.dist-info/RECORD"
    files[record] = lines(*(f"{path},sha256={digest(data)},{len(data)}" for path, data in files.items()), f"{record},,")

    name = f"{release}-{tag}.whl"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | (0o755 if path in programs else 0o644)) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def lines(*texts: str) -> bytes:
    return "".join(text + "\n" for text in texts).encode()


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


if __name__ == "__main__":
    print(write_wheel(Path(sys.argv[1]), sys.argv[2], sys.argv[3], Path(sys.argv[4])))
