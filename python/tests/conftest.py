"""These tests run the `loader` on PATH, which `make test-python` builds, on the device that it would choose."""

import os

import pytest

import hiploader


@pytest.fixture(scope="session", autouse=True)
def _cache(tmp_path_factory):
    os.environ.setdefault("LOADER_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def loader():
    with hiploader.Loader() as shared:
        yield shared
