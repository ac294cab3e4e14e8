"""The tutorial of docs/training.md, word for word but on two tasks and with a short training."""

import json
import re
from pathlib import Path

import pytest

from hylo.bench import Scorecard, check, close_simulators, evaluate, run_protocol
from support import ROOT, changed, git
from support.labs import start_lab
from support.meta_world import small_metaworld, use_metaworld
from support.torch_python import torch_shell

SMALLER = {"--episodes 50": "--episodes 10", "2000": "600", "episodes=5": "episodes=2"}


@pytest.mark.slow
def test_from_demonstrations_to_a_pull_request(tmp_path_factory, monkeypatch):
    use_metaworld(monkeypatch)
    shell = torch_shell(tmp_path_factory.mktemp("torch"))
    small = small_metaworld(["drawer-close-v3", "window-close-v3"], seeds=3)
    small.benchmark.params["validation"] = 2
    start_lab(changed(small, name="metaworld-10"))  # a lab's own protocol takes a built-in one's place
    tutorial = (ROOT / "docs" / "training.md").read_text().partition("\n## Splits")[0]
    for full, short in SMALLER.items():
        assert full in tutorial
        tutorial = tutorial.replace(full, short)
    tutorial, _, questions = tutorial.partition("\n## 6.")
    printed = {}
    for title, text in re.findall(r'(?ms)^```\w+(?: title="(.+?)")?\n(.*?)^```$', tutorial):
        if title:
            Path(title).write_text(text)
        else:
            printed[re.search(r"record|train|select|export", text)[0]] = shell(text).stdout

    assert json.loads(printed["record"])["n_kept"] >= 15
    in_loop = {f"ckpt/{line.split()[0]}.pt": float(line.split()[1]) for line in printed["train"].splitlines()}
    selected = {row["policy"]: row for row in json.loads(printed["select"])["rows"]}
    assert len(in_loop) == 4 and {name: row["success_mean"] for name, row in selected.items()} == in_loop
    assert evaluate("metaworld-10", "my-bc.onnx").success_mean == in_loop["ckpt/600.pt"]
    close_simulators()
    unbound = (
        "from policy import *; from hylo.bench import *; n = Net(); n.tasks = (); evaluate('metaworld-10', n)"
    )
    refused = shell(f'! python -c "{unbound}"').stderr
    assert "Give it the attribute `tasks`" in refused
    assert Scorecard.load("scorecards/metaworld-10/my-bc.json").n_solved >= 5
    committed = git("show", "--name-only", "--format=", cwd=".").split()
    assert sorted(Path(name).suffix for name in committed) == [".json", ".npz", ".onnx"] and check().passed
    assert Path("checkpoints.png").exists() and len(list(Path("runs").iterdir())) == 1

    run_protocol("metaworld-10", "baseline.metaworld_expert", "expert")
    robust, inputs, why, smoother, seeds = map(shell, re.findall(r"(?ms)^```bash\n(.*?)^```$", questions))
    assert [axis["axis"] for axis in json.loads(robust.stdout)["axes"]] == ["delay", "nudge"]
    assert [probe["probe"] for probe in json.loads(inputs.stdout)["probes"]] == ["no-goal", "no-objects"]
    unsolved = 6 - Scorecard.load("scorecards/metaworld-10+nudge/my-bc.json").n_solved
    assert why.stdout.count(" never ") == unsolved and (f"{unsolved} unsolved" in why.stderr) == bool(
        unsolved
    )
    assert len(why.stdout.splitlines()) == 1 + 6
    assert "action_change" in smoother.stderr and "seeds" in seeds.stderr
