"""Runs the examples of docs/python.md."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
WITH_PYTORCH, WITH_PYTEST = re.findall(r"(?ms)^```python\n(.*?)^```$", PAGE)


def test_the_example_for_pytorch(capsys):
    assert len(WITH_PYTORCH.splitlines()) < 20
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    exec(WITH_PYTORCH, {})
    assert re.match(r"(?s)60 of 100 passed\nFAIL .*\nERROR ", capsys.readouterr().out)


def test_the_example_for_pytest(loader):
    example = {}
    exec(WITH_PYTEST, example)
    example["test_square"](loader)
