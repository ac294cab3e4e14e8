"""The PyTorch examples of docs/models.md, exported by a real PyTorch, act as they do there."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import read_episode, run_protocol
from hylo.core.digest import noise_seed
from support import ROOT, RUNTIMES, require, validation

PYTHON = RUNTIMES / "lerobot" / "runtime" / "venv" / "bin" / "python"

# One process for all, since PyTorch takes long to import. It exports, then answers for the recorded states.
DRIVER = """
import sys, numpy as np, torch
torch.manual_seed(0)
import plain, recurrent, sampler
print("exported", flush=True)
sys.stdin.readline()
for example in (plain, recurrent, sampler):
    seen, memory, chunks = np.load(f"{example.__name__}.npz"), torch.zeros(1, 32), []
    for qpos, target, noise in zip(*(torch.tensor(seen[name]).float()[:, None] for name in seen.files)):
        if example is recurrent:
            chunk, memory = example.policy(qpos, target, memory)
        else:
            chunk = example.policy(qpos, target, *([noise] if example is sampler else []))
        chunks.append(chunk.detach().reshape(-1, 2))
    np.save(example.__name__, torch.cat(chunks).numpy())
"""


@pytest.mark.slow
def test_each_example_is_exported_and_acts_as_in_pytorch():
    require(any(PYTHON.parents[1].glob("lib/*/site-packages/onnxscript")), "PyTorch with onnxscript")
    page = (ROOT / "docs" / "models.md").read_text()
    for name, text in re.findall(r'(?ms)^```python title="(.+?)"\n(.*?)^```$', page):
        Path(name).write_text(text)
    key, played = "mujoco/planar_reach_random#10002", {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PYTHON, "-c", DRIVER], **pipes) as torch:
        assert "exported\n" in torch.stdout
        for name, chunk in (("plain", 8), ("recurrent", 1), ("sampler", 8)):
            card, path = run_protocol(validation(3), f"{name}.onnx", name)
            assert card.metrics["n_scored"] == 6
            trace = read_episode(path, key).arrays
            qpos, target = (trace[f"state.{state}"][:-1:chunk] for state in ("qpos", "target_pos"))
            noise = np.random.default_rng(noise_seed(0, key)).standard_normal((len(qpos), 16))
            np.savez(name, qpos, target, noise)
            played[name] = trace["chunks"]
        torch.communicate("\n")
    for name, chunks in played.items():
        assert chunks == pytest.approx(np.load(f"{name}.npy"), abs=1e-5)
