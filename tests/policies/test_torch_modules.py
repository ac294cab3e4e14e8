"""A PyTorch policy scores the same in every command, however it holds its networks, or is refused."""

import json
import shutil
from pathlib import Path

import pytest

from support import SUPPORT
from support.torch_python import torch_shell

REFUSED = {
    "exported for one batch": "exported for one batch size",
    "exported in training": "exported in training mode",
    "stateful": "the argument `memory`",
    "actor-critic": "returns 2 things",
    "optional step": "take its default away",
    "baselines": "Give the model itself",
}


@pytest.mark.slow
def test_each_way_to_hold_a_network_gives_its_true_score_or_a_refusal(tmp_path):
    Path("support").mkdir()  # without its __init__.py, which needs pytest
    for name in ("carts.py", "torch_cases.py"):
        shutil.copy(SUPPORT / name, "support")
    done = torch_shell(tmp_path / "venv")("python -m support.torch_cases")
    found = json.loads(done.stdout)
    for name, said in REFUSED.items():
        assert all(said in text for text in found["cases"].pop(name)), name
    assert found["cases"] == {name: [1, 1, 1] for name in found["cases"]} and len(found["cases"]) == 18
    assert (found["training"], found["hashes"]) == (True, 1)
